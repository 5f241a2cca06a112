"""Which files a path, a folder or a pattern names."""

from pathlib import Path

import pytest
from scripted import plan, step

from context_engine import AgentRegistry, Document, Engine, InputError
from context_engine.readers.folders import find


@pytest.fixture(autouse=True)
def _tree(tmp_path):
    for name in ("in/b.txt", "in/a.txt", "in/scan[1].txt", "in/deep/c.md", "in/.env", "in/~$a.txt", "out/secret.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("Text.")


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["in"], ["a.txt", "b.txt", "c.md", "scan[1].txt"]),
        (["in/*.txt"], ["a.txt", "b.txt", "scan[1].txt"]),
        (["in/**/*.md"], ["c.md"]),
        (["in/d*"], ["c.md"]),
        (["in/scan[1].txt"], ["scan[1].txt"]),
        (["in/b.txt", "./in/?.txt"], ["b.txt", "a.txt"]),
    ],
)
@pytest.mark.parametrize("folders", [None, ["."]])
def test_each_file_is_found_once_and_in_order(names, found, folders):
    assert [path.name for path in find(names, folders)] == found


@pytest.mark.parametrize("name", ["in/**/*.md", "in/**/*.MD", "in/deep/*.m?"])
def test_a_pattern_takes_an_extension_in_either_case(name):
    Path("in/deep/合同.MD").write_text("Text.")
    assert [path.name for path in find([name])] == ["c.md", "合同.MD"]


@pytest.mark.parametrize("name", ["odd [final]/*.txt", "odd [final]/[ab]*.txt", "**/odd [final]/*", "odd*/a[1]*"])
@pytest.mark.parametrize("folders", [None, ["."]])
def test_brackets_in_a_pattern_may_be_part_of_a_name(name, folders):
    Path("odd [final]").mkdir()
    Path("odd [final]/a[1].txt").write_text("Text.")
    assert [path.name for path in find([name], folders)] == ["a[1].txt"]


@pytest.mark.parametrize("name", ["in/*.pdf", "empty", "in/gone.txt"])
def test_a_name_that_gives_no_file_is_refused(name):
    Path("empty").mkdir()
    with pytest.raises(InputError, match="Check the path"):
        find([name])


@pytest.mark.parametrize("name", [".", "*", "**/*", "*/*", "*/../../out/*", "{top}/in"])
def test_nothing_that_is_found_lies_outside_the_allowed_folders(name, tmp_path):
    Path("in/link.txt").symlink_to(tmp_path / "out/secret.txt")
    Path("in/door").symlink_to(tmp_path / "out")
    Path("in/broken").symlink_to("door*/*")
    try:
        found = {path.name for path in find([name.format(top=tmp_path)], ["in"])}
    except InputError as error:
        assert ".." in name and "secret" not in str(error)
    else:
        assert "c.md" in found and found <= {"a.txt", "b.txt", "c.md", "scan[1].txt"}


def test_a_file_or_document_given_twice_keeps_both_numbers_and_a_folder_repeats_none():
    def both(one: str, two: str) -> str:
        """Joins two texts."""
        return one + two

    (registry := AgentRegistry()).register(both)
    steps, document = plan(step("Both", one="$$SOURCE_1$$", two="$$SOURCE_2$$")), Document("d", "Text.", [(0, "p. 1")])
    Path("in/deep/d.md").write_text("Other.")
    with Engine(registry=registry) as engine:
        outputs = [
            engine.run("Join", files=files, plan=steps).output
            for files in (["in/a.txt"] * 2, [document] * 2, ["in/deep/c.md", "in/deep"])
        ]
    assert outputs == ["Text.Text.", "Text.Text.", "Text.Other."]
