"""Builds the Java peer, starts it, and calls its constructors and methods over JSON lines."""

import fcntl
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import threading
from concurrent.futures import Future
from functools import partial
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "java"
TARGET = PROJECT / "target"
OPENED_PACKAGES = ["java.io", "java.lang", "java.math", "java.time", "java.util", "java.util.concurrent"]
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
PATIENCE = 60


def missing_tools():
    return [tool for tool in ("java", "javac", "mvn") if not shutil.which(tool)]


def build():
    """Runs Maven if a source has changed since it last ran."""
    TARGET.mkdir(exist_ok=True)
    stamp = TARGET / "built"
    sources = [PROJECT / "pom.xml", *sorted(PROJECT.glob("src/**/*.*"))]
    state = "\n".join(f"{path} {path.stat().st_mtime_ns}" for path in sources)
    with open(TARGET / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == state:
            return
        maven = subprocess.run(["mvn", "-B", "-q", "compile"], cwd=PROJECT, capture_output=True, text=True)
        if maven.returncode:
            raise RuntimeError(f"Maven could not build the Java peer:\n{maven.stdout}{maven.stderr}")
        stamp.write_text(state)


def make_keystore(path, *, certificate, key, authority):
    """Turns three PEM files into the one store that SOFABolt takes both its identity and its trust from."""
    run = partial(subprocess.run, check=True, capture_output=True)
    identity = ["-in", certificate, "-inkey", key]
    run(["openssl", "pkcs12", "-export", *identity, "-out", path, "-passout", "pass:changeit"])
    run(
        [
            "keytool",
            "-importcert",
            "-noprompt",
            "-file",
            authority,
            "-keystore",
            path,
            "-storepass",
            "changeit",
        ]
    )
    return str(path)


class JavaError(Exception):
    """A Throwable that a command ended with."""

    def __init__(self, type, message, frames, cause):
        super().__init__(f"{type}: {message}")
        self.type, self.message, self.frames = type, message, frames
        self.cause = self.__cause__ = cause and JavaError(**cause)


class JavaObject:
    """An object in a JVM. Its public methods take keyword arguments, and `with` closes it."""

    def __init__(self, jvm, handle):
        self._jvm, self._handle = jvm, handle

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda **arguments: self._jvm.run(handle=self._handle, method=name, arguments=arguments)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Jvm:
    """One process of the peer. Any number of threads may run commands in it at once."""

    def __init__(self, dialect=3, *, options=QUICK_START, opened=OPENED_PACKAGES):
        build()
        self.dialect = dialect
        self._folder = tempfile.TemporaryDirectory(prefix="bolt-java-")
        self._log = Path(self._folder.name, "log")
        self._ids = itertools.count()
        self._waiting = {}
        self._writing = threading.Lock()
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                self._command_line(options, opened),
                cwd=self._folder.name,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._reader = threading.Thread(target=self._read_answers, name="java-peer", daemon=True)
        self._reader.start()

    def new(self, class_name, /, **arguments):
        return JavaObject(self, self.run(type=class_name, arguments=arguments))

    def call(self, static_method, /, **arguments):
        class_name, _, method = static_method.rpartition(".")
        return self.run(type=class_name, method=method, arguments=arguments)

    def run(self, **command):
        command["id"] = next(self._ids)
        answer = self._waiting[command["id"]] = Future()
        with self._writing:
            self.process.stdin.write(json.dumps(command).encode() + b"\n")
            self.process.stdin.flush()
        return answer.result(PATIENCE)

    def log(self):
        """The warnings and errors that Java has logged so far."""
        return self._log.read_text(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._folder, self.process:
            self.process.kill()
            self._reader.join()

    def _command_line(self, options, opened):
        libraries = (TARGET / "classpath").read_text()
        classpath = [str(TARGET / "classes"), str(TARGET / f"hessian-{self.dialect}.jar"), libraries]
        properties = {
            "user.home": self._folder.name,  # The SOFA libraries write under ~/logs.
            "java.io.tmpdir": self._folder.name,
            "sofa.middleware.log.disable": "true",  # Sends their logs to slf4j, and so to stderr.
            "org.slf4j.simpleLogger.defaultLogLevel": "warn",
            "bolt.netty.buffer.low.watermark": 32 << 20,
            "bolt.netty.buffer.high.watermark": 64 << 20,
        }
        return [
            "java",
            "-XX:-UsePerfData",
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in opened),
            *(f"-D{name}={value}" for name, value in properties.items()),
            *options,
            f"--class-path={os.pathsep.join(classpath)}",
            "peer.Main",
        ]

    def _read_answers(self):
        for line in self.process.stdout:
            answer = json.loads(line)
            waiter = self._waiting.pop(answer["id"])
            if "error" in answer:
                waiter.set_exception(JavaError(**answer["error"]))
            else:
                waiter.set_result(answer["result"])
        for waiter in list(self._waiting.values()):
            waiter.set_exception(RuntimeError(f"The Java peer has exited:\n{self.log()}"))
