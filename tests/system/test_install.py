"""What `cmake --install` gives to a program outside the checkout."""

import re
import shutil

import pytest

from harness import BUILD, ROOT
from harness.installed import Installation

CONSUMER = ROOT / "tests/system/consumer"
HEADERS = sorted(path.name for path in ROOT.glob("*/include/holdfast/*.h"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installation")
    yield Installation(directory)
    shutil.rmtree(directory)


def assert_it_visits(installed, program, group, *, shared, env=None):
    assert ("[libholdfast.so.0]" in installed.run("readelf", "--dynamic", program)) == shared
    release, cart, session_id = installed.run(program, group.addresses, env=env).split()
    assert [release, cart] == [*installed.pkg_config("--modversion", "holdfast"), "tea"]

    tool = [installed.prefix / "bin/holdfast", "--server", group.addresses]
    assert installed.run(*tool, "get", "visitor") == "ada\n"
    assert installed.run(*tool, "session", "get", session_id, "cart") == "tea\n"


def test_the_manuals_pkg_config_commands_build_programs_that_run(installed, group, tmp_path):
    shutil.copy(CONSUMER / "visit.c", tmp_path / "app.c")
    shared, static = re.findall(r"^cc .*", (ROOT / "docs/install.md").read_text(), re.MULTILINE)

    installed.run("sh", "-c", " ".join([shared, *installed.sanitizer_flags]), cwd=tmp_path)
    assert_it_visits(installed, tmp_path / "app", group, shared=True,
                     env={"LD_LIBRARY_PATH": str(installed.lib)})
    installed.run("sh", "-c", " ".join([static, *installed.sanitizer_flags]), cwd=tmp_path)
    assert_it_visits(installed, tmp_path / "app", group, shared=False)


def test_find_package_builds_programs_that_run(installed, group, tmp_path):
    source, build = shutil.copytree(CONSUMER, tmp_path / "source"), tmp_path / "build"
    installed.run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={installed.prefix}",
                  f"-DCMAKE_C_FLAGS={' '.join(installed.sanitizer_flags)}")
    installed.run("cmake", "--build", build)

    assert_it_visits(installed, build / "shared", group, shared=True)
    assert_it_visits(installed, build / "static", group, shared=False)


@pytest.mark.parametrize("request_words, complaint", [
    ("", None),
    ("OPTIONAL_COMPONENTS static", None),
    ("COMPONENTS static", "needs pkg-config, and the development files of: libuv"),
    ("COMPONENTS shiny", "'shiny' is no component"),
    ("99", 'compatible with requested version "99"'),
])
def test_find_package_without_the_static_librarys_needs(installed, tmp_path, request_words,
                                                        complaint):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(consumer LANGUAGES NONE)
        find_package(holdfast {request_words} REQUIRED)
        if(NOT TARGET holdfast::holdfast OR TARGET holdfast::static)
          message(FATAL_ERROR "the wrong targets")
        endif()""")
    result = installed.attempt("cmake", "-S", tmp_path, "-B", tmp_path / "build",
                               f"-Dholdfast_DIR={installed.lib}/cmake/holdfast",
                               env={"PKG_CONFIG_LIBDIR": str(tmp_path)})
    assert (result.returncode == 0) == (complaint is None), result.stdout
    assert (complaint or "") in " ".join(result.stdout.split())


def test_the_server_is_installed(installed):
    printed = installed.run(installed.prefix / "bin/holdfast-server", "--version")
    assert printed.split()[-1:] == installed.pkg_config("--modversion", "holdfast")


def test_no_package_file_leads_back_to_the_checkout(installed):
    for path in [*installed.lib.glob("pkgconfig/*"), *installed.lib.glob("cmake/holdfast/*")]:
        assert str(ROOT) not in path.read_text() and str(BUILD) not in path.read_text(), path


@pytest.mark.parametrize("compiler, language, standard", [
    ("cc", "c", "c11"), ("c++", "c++", "c++11"), ("c++", "c++", "c++20")])
def test_each_header_compiles_alone(installed, tmp_path, compiler, language, standard):
    assert {"holdfast.h", "session.h", "types.h"} <= set(HEADERS)
    for header in HEADERS:
        (tmp_path / f"{header}.in").write_text(f"#include <holdfast/{header}>\n" * 2)
    installed.compile(compiler, f"-std={standard}", "-pedantic", "-fsyntax-only",
                      *installed.pkg_config("--cflags", "holdfast"), "-x", language,
                      *tmp_path.glob("*.in"))


def declared_functions(installed, tmp_path):
    """As the compiler lists them, less the inline ones."""
    listing = tmp_path / "declarations"
    installed.compile("cc", "-fsyntax-only", "-aux-info", listing,
                      *installed.pkg_config("--cflags", "holdfast"), "-xc", "-",
                      input="".join(f"#include <holdfast/{header}>\n" for header in HEADERS))
    names = set(re.findall(r"/holdfast/\w+\.h:\d+:NC \*/ extern .*?(\w+) \(", listing.read_text()))
    assert {"hf_get", "hf_session_get"} <= names
    return names


def defined_symbols(installed, library, *flags):
    printed = installed.run("nm", "--extern-only", "--defined-only", "--format=just-symbols",
                            *flags, installed.lib / library)
    return set(printed.split())


def test_the_libraries_export_their_headers_and_only_hf_symbols(installed, tmp_path):
    declared = declared_functions(installed, tmp_path)
    assert defined_symbols(installed, "libholdfast.so", "--dynamic") == declared
    assert defined_symbols(installed, "libholdfast.a") == declared
    assert [name for name in declared if not name.startswith("hf_")] == []


@pytest.mark.parametrize("library", ["-lholdfast", "-l:libholdfast.a"])
def test_every_function_links_from_cxx(installed, tmp_path, library):
    includes = "".join(f"#include <holdfast/{header}>\n" for header in HEADERS)
    addresses = "".join(f"reinterpret_cast<void (*)()>({name}),\n"
                        for name in declared_functions(installed, tmp_path))
    source = f"""{includes}
        void (*functions[])() = {{{addresses}}};
        int main()
        {{
            hf_version version{{}};
            return !(hf_version_from_text(hf_text("3.1042"), &version) && version.index == 1042);
        }}"""
    flags = installed.pkg_config("--cflags", "--libs", "holdfast",
                                 *([] if library == "-lholdfast" else ["--static"]))
    flags[flags.index("-lholdfast")] = library
    installed.compile("c++", "-std=c++11", "-pedantic", "-xc++", "-", *flags,
                      "-o", tmp_path / "program", input=source)
    installed.run(tmp_path / "program", env={"LD_LIBRARY_PATH": str(installed.lib)})
