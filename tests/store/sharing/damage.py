"""Looking at stored files, and harms to do to them."""

SHARD = "scattering/c/0/0/0/0"


def tree(folder):
    """The bytes of every file under `folder`."""
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def flip(data):
    at = len(data) // 3
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def cut(data):
    return data[:-9]


def lose(data):
    return None
