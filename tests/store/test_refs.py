"""Tags, and the marks on versions whose source was replaced."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import emdata
from emdata import EmdataError
from tests.cubes import random_cube
from tests.formats.exports import cst_tree


def marks(store):
    return {v["id"]: list(v["replaced"]) for v in store.listing() if v["replaced"]}


def test_a_tag_stays_until_it_is_moved(cli, store):
    first = store.commit(random_cube(1), "fleet")
    assert cli("tag", "v1", "--json").json["id"] == first.id
    second = store.commit(random_cube(2), "fleet")
    assert cli("tag", first.short_id, "v1").code == 0
    assert "--move" in cli("tag", "fleet", "v1").err
    assert (store.resolve("v1").id, store.resolve().id) == (first.id, second.id)
    assert "fleet [v1]" in cli("list").out
    cli("tag", "fleet", "v1", "--move")
    assert store.resolve("v1").id == second.id
    assert [cli("tag", "--delete", "v1").code for _ in range(2)] == [0, 2]
    assert cli("show", "v1").code == cli("tag", "").code == 2


def test_a_name_comes_before_a_tag_and_a_tag_before_an_id(store, caplog):
    first, second = store.commit(random_cube(1)), store.commit(random_cube(2))
    text = first.id[:6]
    store.tag(second, text)
    assert store.resolve(text).id == second.id
    third = store.commit(random_cube(3), text)
    assert (store.resolve(text).id, store.resolve(f"tag:{text}").id) == (third.id, second.id)
    assert "hides a tag" in caplog.text


def test_one_of_several_racing_for_a_tag_gets_it(store):
    versions = [store.commit(random_cube([n], points=2)) for n in (1, 2, 3)]
    with ThreadPoolExecutor(3) as pool:
        tries = [pool.submit(store.tag, version, "best") for version in versions]
    (winner,) = [each.result() for each in tries if not isinstance(each.exception(), EmdataError)]
    assert store.resolve("best").id == winner.id


def test_replacing_a_ship_marks_what_holds_the_old_one(cli, store, tmp_path):
    old = store.commit(emdata.read(cst_tree(tmp_path / "old", ["a", "b"])), "fleet")
    noisy = store.commit(emdata.augment(old.open(), scr=10))
    only_a = store.commit(emdata.select(old.open(), ship="a"))
    grown = store.commit(emdata.read(cst_tree(tmp_path / "more", ["c"]), into=old), "fleet")
    assert marks(store) == {}
    newer = cst_tree(tmp_path / "new", ["b"], model="other")
    new = store.commit(emdata.read(newer, into=grown, replace=True))
    mixed = store.commit(emdata.merge([emdata.select(new.open(), ship="b"), only_a.open()]))
    assert marks(store) == {old.id: ["b"], noisy.id: ["b"], grown.id: ["b"]}
    assert cli("list").out.count("source since replaced: b") == 3
    store.commit(emdata.merge([new.open(), old.open()], replace=True))
    assert marks(store) == {new.id: ["b"], mixed.id: ["b"]}


def test_a_name_that_moves_to_newer_files_marks_the_old_version(store, tmp_path):
    exports = cst_tree(tmp_path / "exports", ["a", "b"])
    old = store.commit(emdata.read(exports), "fleet")
    moved = shutil.copytree(exports, tmp_path / "elsewhere")
    assert store.commit(emdata.read(moved), "fleet").id == old.id
    labelled = store.commit(emdata.read(moved, label={"a": "b"}), "fleet")
    assert marks(store) == {}
    store.commit(emdata.read(cst_tree(exports, ["a"], model="other")), "fleet")
    assert marks(store) == {old.id: ["a"], labelled.id: ["a"]}
