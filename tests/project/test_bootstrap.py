"""contrib/bootstrap, on a one-file project and a make-believe package manager."""
import shutil
import subprocess

import pytest

from harness import SOURCE, need, run

REAL_TOOLS = "bash cat chmod cp dirname echo env flock grep make mkdir mktemp nproc paste realpath " \
             "rm sed sh sort tail touch tr".split()
FAKE_TOOLS = {
    "id": 'cat "$STATE/uid"',
    "sudo": 'echo sudo >>"$STATE/calls"; exec "$@"',
    "dpkg-query": 'sed "s/$/ installed/" "$STATE/installed"; echo "libb-dev config-files"',
    "apt-cache": 'grep -qx "$2" "$STATE/offered" && echo "Candidate: 1" || echo "Candidate: (none)"',
    "apt-get": '''cat >/dev/null; echo noise; [ ! -e "$STATE/offline" ] || exit 100
        for word; do case $word in -* | *=*) ;; *) echo "$word";; esac; done >"$STATE/words"
        paste -sd " " "$STATE/words" >>"$STATE/calls"; cat "$STATE/words" >>"$STATE/installed"''',
    "dpkg-deb": 'mkdir "$3"',
    "autoreconf": 'echo noise; touch "$2/Makefile.in"; cp "$2/configure.ac" "$2/configure"',
}
PROJECT = {
    "contrib/packages": "# A comment.\nbuild  liba-dev libb-dev\nbuild  new|old\ncheck  tester rare?\n",
    "configure.ac": '#!/bin/sh\ncat >/dev/null; echo noise\n'
                    'grep -qx libb-dev "$STATE/installed" || { echo no libb; exit 1; }\n'
                    'cp ../Makefile.am Makefile; printf "#!/bin/sh\\n" >config.status\n'
                    'chmod +x config.status\n',
    "Makefile.am": "memwatch: ../source\n\tcp ../source memwatch\n"
                   "check:\n\t@echo checked $(TESTS)\n",
    "source": '#!/bin/sh\nwhile [ "$1" != -- ]; do echo "option $1" >&2; shift; done\n'
              'shift; exec "$@"\n',
}


class Machine:
    def __init__(self, folder):
        self.state, self.bin, self.top = folder, folder / "bin", folder / "a project"
        self.bin.mkdir()
        (self.top / "contrib").mkdir(parents=True)
        shutil.copy(SOURCE / "contrib/bootstrap", self.top / "contrib")
        for tool in REAL_TOOLS:
            (self.bin / tool).symlink_to(need(tool))
        scripts = {self.bin / name: f"#!/bin/sh\n{text}\n" for name, text in FAKE_TOOLS.items()}
        for path, text in {**scripts, **{self.top / n: t for n, t in PROJECT.items()}}.items():
            path.write_text(text)
            path.chmod(0o755)
        self.set(uid="0", installed="liba-dev", offered="liba-dev libb-dev old tester", calls="")
        self.env = {"PATH": str(self.bin), "STATE": str(folder)}

    def set(self, **files):
        for name, words in files.items():
            (self.state / name).write_text("".join(word + "\n" for word in words.split()))

    def calls(self):
        return (self.state / "calls").read_text().splitlines()

    def bootstrap(self, *arguments, **options):
        return run(self.top / "contrib/bootstrap", *arguments,
                   **{"env": self.env, "cwd": self.state, **options})


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_the_command_keeps_its_stdin_stdout_status_and_folder(machine):
    done = machine.bootstrap("run", "--heap", "--", "sh", "-c", "cat; pwd; exit 7", input="fed\n")
    assert (done.returncode, done.stdout) == (7, f"fed\n{machine.state}\n")
    assert "option --heap" in done.stderr and "noise" not in done.stderr


def test_the_command_keeps_its_environment(machine):
    mine = {"build": "mine", "top": "mine", "usage": "mine", "MAKEFLAGS": "-n"}
    done = machine.bootstrap("run", "--", "env", env={**machine.env, **mine})
    assert {f"{name}={value}" for name, value in mine.items()} <= set(done.stdout.splitlines())


def test_run_installs_only_what_the_build_lacks(machine):
    assert machine.bootstrap("run", "--", "env").returncode == 0
    assert machine.calls() == ["update", "install libb-dev old"]


def test_a_second_run_is_silent_until_a_source_changes(machine):
    machine.bootstrap("run", "--", "env")
    machine.set(calls="")
    assert machine.bootstrap("run", "--", "env").stderr == ""
    (machine.top / "source").write_text("#!/bin/sh\necho rebuilt\n")
    assert machine.bootstrap("run", "--", "env").stdout == "rebuilt\n"
    assert machine.calls() == []


def test_check_adds_the_test_tools_that_are_offered(machine):
    done = machine.bootstrap("check", "TESTS=one")
    assert (done.returncode, done.stdout) == (0, "checked one\n")
    assert machine.calls() == ["update", "install libb-dev old tester"]


def test_a_public_server_is_unpacked_once_and_never_installed(machine):
    (machine.top / "contrib/packages").write_text("build  liba-dev\ncheck  server! tester\n")
    for _ in range(2):
        assert machine.bootstrap("install", "check").returncode == 0
    assert machine.calls() == ["update", "install tester", "download server"]
    assert (machine.top / "build/unpacked/server").is_dir()


def test_an_ordinary_user_goes_through_sudo(machine):
    machine.set(uid="1000")
    assert machine.bootstrap("run", "--", "env").returncode == 0
    assert machine.calls() == ["sudo", "update", "sudo", "install libb-dev old"]


@pytest.mark.parametrize("absent, advice", [
    ("sudo", "as root, run: apt-get install --no-install-recommends libb-dev new"),
    ("apt-get", "install your system's packages for: liba-dev libb-dev new")])
def test_where_it_cannot_install_it_lists_the_packages(machine, absent, advice):
    machine.set(uid="1000")
    (machine.bin / absent).unlink()
    done = machine.bootstrap("run", "--", "env")
    assert (done.returncode, done.stdout, machine.calls()) == (125, "", [])
    assert advice in done.stderr and "no libb" in done.stderr


def test_another_system_builds_once_it_has_the_libraries(machine):
    (machine.bin / "apt-get").unlink()
    machine.set(installed="libb-dev")
    assert machine.bootstrap("run", "--", "sh", "-c", "echo ran").stdout == "ran\n"


def test_a_failed_installation_is_an_error(machine):
    machine.set(offline="")
    done = machine.bootstrap("install", "check")
    assert done.returncode == 125 and "--no-install-recommends rare tester" in done.stderr


def test_commands_started_together_share_one_build(machine, spawn):
    argv = [machine.top / "contrib/bootstrap", "run", "--", "sh", "-c", "exit 3"]
    started = [spawn(argv, env=machine.env, stderr=subprocess.PIPE, text=True) for _ in range(3)]
    assert "".join(one.communicate()[1] for one in started).count("building") == 1
    assert [one.returncode for one in started] == [3, 3, 3]


@pytest.mark.parametrize("arguments", [[], ["walk"], ["install"], ["install", "nothing"]])
def test_misuse_is_refused(machine, arguments):
    done = machine.bootstrap(*arguments)
    assert (done.returncode, done.stdout, machine.calls()) == (125, "", [])
    assert done.stderr.startswith("bootstrap: ")
