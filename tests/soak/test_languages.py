"""Compilers that run on the JVM, Go and Rust, what they build, and node, are the same traced."""
from pathlib import Path

import pytest
from harness import ORDINARY, need
from soaking import MODES, TRACED, Job, chosen

PROGRAMS = Path(__file__).parent / "programs"
JVM = ["-Xmx256m", "-XX:-UsePerfData"]
# The source, the compiler's command, what it makes, and the command that runs that.
LANGUAGES = {
    "java": ("Churn.java", ["javac", *("-J" + flag for flag in JVM), "-d", "."], "Churn.class",
             lambda made: [need("java"), *JVM, "-cp", made.parent, "Churn"]),
    "go": ("churn.go", ["go", "build", "-trimpath", "-o", "churn"], "churn", lambda made: [made]),
    "rust": ("churn.rs", ["rustc", "-O", "-o", "churn"], "churn", lambda made: [made]),
}


def copied(name, public):
    (public / name).write_bytes((PROGRAMS / name).read_bytes())
    return public / name


def compile_in(mode, language, public):
    source, (compiler, *options), product, _ = LANGUAGES[language]
    with Job(public, mode, [need(compiler), *options, copied(source, public)],
             environment={"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}) as job:
        job.succeed(audited=True)
    if mode != "alone":
        job.report()
    return job.folder / product


def assert_same_output(public, command):
    outputs = {}
    for mode in MODES:
        with Job(public, mode, command, ORDINARY) as job:
            outputs[mode] = job.succeed(audited=True), job.text("stderr")
        if mode != "alone":
            job.report()
    assert outputs["alone"][0].endswith("done\n")
    assert outputs == dict.fromkeys(MODES, outputs["alone"])


@pytest.mark.parametrize("language", LANGUAGES)
def test_program(language, public):
    assert_same_output(public, LANGUAGES[language][3](compile_in("alone", language, public)))


def test_node(public):
    assert_same_output(public, [need("node"), copied("churn.js", public)])


@pytest.mark.parametrize("language", chosen(["rust"], ["java", "go"]))
def test_compiler(language, public):
    alone = compile_in("alone", language, public).read_bytes()
    for mode in TRACED:
        assert compile_in(mode, language, public).read_bytes() == alone, mode
