"""Every block of C in the docs is a whole file that compiles against the installed library."""

import re
import shutil
from typing import NamedTuple

import pytest

from harness import ROOT
from harness.installed import Installation

# The pkg-config module for each header that is neither the C library's nor ours.
MODULES = {"<uv.h>": "libuv", "<microhttpd.h>": "libmicrohttpd"}
BLOCK = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*c\b(?![+#])[^\n]*\n(.*?)^[ \t]*\1",
                   re.MULTILINE | re.DOTALL | re.IGNORECASE)


class Sample(NamedTuple):
    page: str
    line: int
    code: str

    @property
    def is_program(self):
        return re.search(r"\bint\s+main\s*\(", self.code) is not None


def samples_in(page, text):
    return [Sample(page, text.count("\n", 0, block.start(2)) + 1, block[2])
            for block in BLOCK.finditer(text)]


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")),
         *sorted(ROOT.glob("examples/**/*.md"))]
SAMPLES = [sample for page in PAGES
           for sample in samples_in(str(page.relative_to(ROOT)), page.read_text())]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installation")
    yield Installation(directory)
    shutil.rmtree(directory)


def build(installed, sample, output):
    modules = ["holdfast", *(name for header, name in MODULES.items() if header in sample.code)]
    linking = installed.pkg_config("--libs", *modules) if sample.is_program else ["-c"]
    flags = [*installed.pkg_config("--cflags", *modules), "-pthread", *linking]
    installed.compile("cc", "-Wno-unused-function", "-xc", "-", *flags, "-o", output,
                      input=f'#line {sample.line} "{sample.page}"\n{sample.code}')


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: f"{sample.page}:{sample.line}")
def test_a_sample_builds(installed, sample, tmp_path):
    build(installed, sample, tmp_path / "sample")


def test_the_client_guides_first_program_runs(installed, make_group, tmp_path):
    group = make_group(1)
    build(installed, next(each for each in SAMPLES if each.page == "docs/client.md"),
          tmp_path / "cart")
    for item in ("tea", "milk"):
        installed.run(tmp_path / "cart", group.addresses, item,
                      env={"LD_LIBRARY_PATH": str(installed.lib)})
    assert group.admin("get", "cart:42") == "tea;milk;\n"


def test_the_guides_samples_are_found():
    with_programs = {sample.page for sample in SAMPLES if sample.is_program}
    assert {"docs/client.md", "docs/resilience.md", "docs/sessions.md"} <= with_programs


def test_blocks_are_told_by_their_language():
    text = "```console\nls\n```\n```c\none\n```\n```c++\nno\n```\n- item\n  ``` C\n  two\n  ```\n"
    assert samples_in("page", text) == [Sample("page", 5, "one\n"), Sample("page", 12, "  two\n")]


@pytest.mark.parametrize("code, complaint", [
    ("#include <holdfast/holdfast.h>\nvoid f(void) { hf_get(); }", "page.md:8:.*too few arguments"),
    ("int hf_gone(void);\nint main(void) { return hf_gone(); }", "undefined reference"),
], ids=["compiling", "linking"])
def test_a_wrong_sample_fails(installed, tmp_path, code, complaint):
    with pytest.raises(AssertionError, match=complaint):
        build(installed, Sample("page.md", 7, code), tmp_path / "sample")
