"""A command that stops at any step leaves every version whole, and no partial one in sight."""

import errno
import os
import shutil
from concurrent.futures import ProcessPoolExecutor, wait

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from tests.cubes import random_cube
from tests.store.faults import MOVES, leftovers, race, refusal, watching

ACTIONS = {
    "commit": lambda store: store.commit(emdata.derive(store.open("base")), "new"),
    "tag": lambda store: store.tag("base", "v1", move=True),
    "remove": lambda store: store.remove("other", force=True),
    "gc": lambda store: store.gc(),
}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    store = emdata.Store(tmp_path_factory.mktemp("template"))
    store.commit(random_cube(1, phi=range(3), points=8), "base")
    other = store.commit(random_cube([2], phi=range(3), points=8), "other")
    store.tag(other, "v1")
    return store


def copy_of(store, path):
    return emdata.Store(shutil.copytree(store.path, path))


def references(store):
    journal = store.journal()
    return journal.latest, journal.tags


def assert_sound(store, outcomes):
    assert references(store) in outcomes
    store.gc()
    assert leftovers(store) == []
    assert store.verify(all=True).ok


@pytest.mark.parametrize("action", ACTIONS)
def test_death_at_every_step(template, tmp_path, action):
    """A killed process leaves the files as they are and holds no lock, and so does a copy."""
    store = copy_of(template, tmp_path / "live")
    if action == "gc":
        shutil.copytree(store.resolve("base").folder, store.path / "tmp" / f"emdata-{'0' * 16}")
    outcomes, states = [references(store)], {}

    def die(call):
        state = frozenset((path, path.stat().st_size) for path in store.path.rglob("*"))
        if state not in states:
            states[state] = copy_of(store, tmp_path / str(len(states)))

    with watching(die, die):
        ACTIONS[action](store)
    outcomes.append(references(store))
    assert len(states) > 10
    for dead in states.values():
        assert_sound(dead, outcomes)


@pytest.mark.parametrize(
    ("action", "fault"),
    [("commit", "full"), ("tag", "full"), ("commit", "ctrl-c"), ("remove", "ctrl-c")],
)
def test_a_failure_at_every_step(template, tmp_path, action, fault):
    sites = {}
    with watching(lambda call: sites.setdefault((call.name, call.site), call)):
        ACTIONS[action](done := copy_of(template, tmp_path / "done"))
    for number, (site, first) in enumerate(sites.items()):
        takes_room = first.name not in ("unlink", "rmdir") and not first.paths[-1].name.endswith(
            "lock"
        )
        if not first.site or (fault == "full" and not takes_room):
            continue
        store, failed = copy_of(template, tmp_path / str(number)), []

        def fail(call, site=site, failed=failed):
            if (call.name, call.site) == site and not failed:
                failed.append(call)
                raise refusal(errno.ENOSPC, call) if fault == "full" else KeyboardInterrupt

        try:
            with watching(fail):
                ACTIONS[action](store)
            assert references(store) == references(done)  # it found another way
        except EmdataError as error:
            assert "disk is full" in str(error)
            assert leftovers(store) == []
        except KeyboardInterrupt:
            pass
        assert_sound(store, [references(template), references(done)])


def test_remove_works_on_a_disk_with_no_block_left(template, tmp_path):
    store, freed = copy_of(template, tmp_path / "full"), []

    def no_room(call):
        if call.name == "unlink" and call.paths[0].suffix == ".json":
            freed.append(call)
        new = call.name in ("mkdir", "open") and not call.paths[0].exists()
        if new and not freed and not call.paths[0].name.endswith("lock"):
            raise refusal(errno.ENOSPC, call)

    with watching(no_room):
        store.remove("base")
    assert [version.name for version in store.versions()] == ["other"]
    assert store.verify(all=True).findings == leftovers(store) == []


def recorded(action, *arguments):
    calls = []
    with watching(after=calls.append):
        result = action(*arguments)
    return result, calls


def synced(calls):
    """The paths whose last change was followed by a sync, under their latest names."""
    clean = set()
    for name, paths, _ in calls:
        if name == "fsync":
            clean.add(paths[0])
        elif name in ("rename", "replace"):
            source, target = paths
            clean = {
                target / p.relative_to(source) if p.is_relative_to(source) else p for p in clean
            }
            clean -= {target.parent}
        elif (
            name in ("open", "mkdir", "link") and paths and paths[-1].name not in ("lock", "store")
        ):
            clean -= {paths[-1], paths[-1].parent}
    return clean


@pytest.mark.skipif(os.name == "nt", reason="Windows syncs no folders")
def test_all_is_on_disk_before_it_is_published_named_and_acknowledged(tmp_path):
    store = emdata.Store(tmp_path / "new" / "store")
    for cube in (random_cube, lambda: emdata.derive(store.open())):
        version, calls = recorded(store.commit, cube())
        moves = {call.paths[1].parent.name: n for n, call in enumerate(calls) if call.name in MOVES}
        published, named = moves["versions"], moves["journal"]
        assert published < named
        assert {version.folder, *version.folder.rglob("*")} <= synced(calls[: published + 1])
        assert version.folder.parent in synced(calls[:named])
        assert calls[named].paths[0] in synced(calls[:named])
        assert {store.path / "journal", store.path} <= synced(calls)
        if not version.manifest["parents"]:
            assert {tmp_path, tmp_path / "new"} <= synced(calls)
    # The first writer may have died between its rename and its sync.
    assert store.path / "versions" in synced(recorded(store.commit, random_cube())[1])

    _, calls = recorded(store.remove, version)
    gone = next(n for n, call in enumerate(calls) if call.name in MOVES)
    deleted = next(n for n, call in enumerate(calls) if n > gone and call.name == "unlink")
    assert store.path / "versions" in synced(calls[gone:deleted])


def test_six_processes_race_on_one_id_and_one_name_beside_gc_and_remove(store, processes):
    with processes.Manager() as manager, ProcessPoolExecutor(6, processes) as pool:
        start = manager.Barrier(7, timeout=300)
        spare = [store.commit(random_cube([20 + n]), "contested") for n in range(3)]
        writers = [pool.submit(race, store.path, number, start) for number in range(6)]
        start.wait()
        while wait(writers, timeout=0.02).not_done or spare:
            assert store.gc().items == []
            if spare:
                store.remove(spare.pop())
    same, own = zip(*(writer.result() for writer in writers), strict=True)
    assert [version.reused for version in same].count(False) == 1
    assert {store.resolve(f"same{number}").id for number in range(6)} == {same[0].id}
    assert store.journal().ids == {version.id for version in (*same, *own)}
    assert store.resolve("contested").id in {version.id for version in own}
    for number, version in enumerate(own):
        np.testing.assert_array_equal(
            version.open().scattering, random_cube([number + 2]).scattering
        )
    assert store.verify(all=True).findings == leftovers(store) == []
