"""`meson install` under a scratch prefix, used after its build directory has gone."""

import shlex
import shutil
import subprocess

import pytest

from harness import ROOT, environment

PROGRAM = r"""
#include <stdio.h>

#include "classad/eval.h"

int main(void)
{
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(classad) *ad = classad_create(context);
    OWNED(classad_expr) *expr = classad_parse_builtin(context, "Cpus * size(\"croft\")");
    classad_set_integer(ad, "Cpus", 8);
    classad_set(ad, "Weight", expr);
    printf("%d\n", (int)classad_integer_of(ad, "Weight", -1));
    return 0;
}
"""


def run(*command, cwd=None, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("prefix")
    run("meson", "setup", build, ROOT, f"--prefix={prefix}", "--libdir=lib", "--buildtype=plain")
    run("meson", "install", "-C", build)
    shutil.rmtree(build)
    return prefix


def test_the_installed_pool_runs_a_job(prefix, tmp_path):
    def croft(*arguments):
        config = tmp_path / "pool" / "croft_config"
        return run(prefix / "bin" / "croft", *arguments, cwd=tmp_path, CROFT_CONFIG=config)

    (tmp_path / "job.sub").write_text(
        "executable = /bin/echo\narguments = installed\noutput = out\nlog = job.log\nqueue\n"
    )
    croft("up", "pool")
    try:
        croft("submit", "job.sub")
        croft("wait", "job.log")
    finally:
        croft("down", "pool")
    assert (tmp_path / "out").read_text() == "installed\n"


def test_a_program_builds_against_the_installed_library(prefix, tmp_path):
    (tmp_path / "weigh.c").write_text(PROGRAM)
    flags = run(
        "pkg-config", "--cflags", "--libs", "croft-classad", PKG_CONFIG_PATH=prefix / "lib" / "pkgconfig"
    )
    run("cc", "-Wall", "-Werror", "-o", "weigh", "weigh.c", *shlex.split(flags), cwd=tmp_path)
    assert run(tmp_path / "weigh", LD_LIBRARY_PATH=prefix / "lib") == "40\n"
