import pytest

from fastcert.files.atomic import atomic_path


def test_the_target_changes_only_at_the_end(tmp_path):
    target = tmp_path / "a.txt"
    target.write_text("old")
    with atomic_path(target) as temporary:
        temporary.write_text("new")
        assert (temporary.suffix, target.read_text()) == (".txt", "old")
    assert target.read_text() == "new"
    assert list(tmp_path.iterdir()) == [target]


def test_an_interrupt_leaves_the_old_file_and_no_litter(tmp_path):
    target = tmp_path / "a.txt"
    target.write_text("old")

    def write():
        with atomic_path(target) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with atomic_path(tmp_path / "link") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "real").read_text() == "new"


@pytest.mark.parametrize(
    ("name", "cause"), [("no/a.txt", "folder does not exist"), ("", "not a regular file")]
)
def test_a_bad_target_is_named(tmp_path, name, cause):
    with pytest.raises(OSError, match=cause), atomic_path(tmp_path / name):
        pass
