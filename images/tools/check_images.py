"""Checks what hadolint cannot: that the manifest and the Dockerfiles agree with the source."""

import re
import sys
import tomllib
from types import SimpleNamespace

import jinja2
import release

IMAGES = release.ROOT / "images"
TEMPLATE = (IMAGES / "pingpong-node.manifest.template").read_text()

# The main thread, the most workers, the blocking and compute pools, and Gramine's own.
THREADS = 1 + 64 + 4 + 6 + 3

# What the manifest may set, each looked up in Gramine's schema. Any other key needs the same look.
KEYS = {
    "libos": {"entrypoint"},
    "loader": {"argv", "env", "gid", "log_level", "uid"},
    "fs": {"mounts", "root"},
    "sys": {"disallow_subprocesses", "enable_extra_runtime_domain_names_conf", "enable_sigterm_injection", "fds", "stack"},
    "sgx": {
        *("allowed_files", "cpu_features", "debug", "edmm_enable", "enclave_size", "file_check_policy"),
        *("isvprodid", "isvsvn", "max_threads", "preheat_enclave", "remote_attestation", "trusted_files"),
    },
}

REQUIRED = {
    ("loader", "log_level"): "error",
    ("sgx", "debug"): False,
    ("sgx", "file_check_policy"): "strict",
    ("sgx", "isvprodid"): release.PRODUCT_ID,
    ("sgx", "isvsvn"): release.SVN,
    ("sgx", "remote_attestation"): "dcap",
}

# Options of the node that the host has no say in.
FIXED = {"PINGPONG_DIRECTORY_VOLUME", "PINGPONG_GATE_TLS_DIR", "PINGPONG_GATE_TRUST"}

# What the host may read and change: the mesh's credentials, and pages that protect themselves.
UNPROTECTED = {"file:/run/pingpong/tls/", "file:/run/pingpong/trust/", "file:/var/lib/pingpong/directory/"}

# Gramine's most. An entry takes thousands of connections.
FILES = 65536


def render(template, gibibytes):
    """Does what gramine-manifest does: Jinja, then TOML."""
    gramine = SimpleNamespace(runtimedir=lambda: "/usr/lib/x86_64-linux-gnu/gramine/runtime/glibc")
    template = jinja2.Template(template, undefined=jinja2.StrictUndefined)
    return tomllib.loads(template.render(gramine=gramine, enclave_size=f"{gibibytes}G"))


def manifest_problems(manifest, variables):
    for table, keys in manifest.items():
        for key in keys.keys() - KEYS.get(table, set()):
            yield f"{table}.{key} is not a reviewed key"
    for (table, key), value in REQUIRED.items():
        if manifest[table].get(key) != value:
            yield f"{table}.{key} must be {value!r}"

    sgx = manifest["sgx"]
    if int(sgx["enclave_size"].removesuffix("G")).bit_count() != 1:
        yield "sgx.enclave_size must be a power of two"
    if manifest["loader"]["env"].get("ENCLAVE_SIZE") != sgx["enclave_size"]:
        yield "loader.env.ENCLAVE_SIZE must equal sgx.enclave_size"
    if sgx["max_threads"] < THREADS:
        yield f"sgx.max_threads must be at least {THREADS}"
    if manifest["sys"]["fds"]["limit"] != FILES:
        yield f"sys.fds.limit must be {FILES}"

    passed = {name for name, value in manifest["loader"]["env"].items() if value == {"passthrough": True}}
    for name in sorted(variables - passed - FIXED):
        yield f"the node reads {name}; add `{name} = {{ passthrough = true }}` to [loader.env]"
    for name in sorted(FIXED):
        if not isinstance(manifest["loader"]["env"].get(name), str):
            yield f"{name} must have a fixed value"
    for name in sorted(passed - variables):
        yield f"{name} is passed through, but is not one of the node's options"

    for uri in sgx["allowed_files"]:
        if uri not in UNPROTECTED:
            yield f"{uri} is not protected, and is not a reviewed folder"
    mounts = {mount["path"]: mount["uri"] for mount in manifest["fs"]["mounts"]}
    listed = {uri.rstrip("/") for uri in sgx["trusted_files"] + sgx["allowed_files"]}
    for uri in listed ^ set(mounts.values()):
        yield f"{uri} must be both mounted and either trusted or allowed"
    if mounts.get(manifest["libos"]["entrypoint"]) not in sgx["trusted_files"]:
        yield "libos.entrypoint must be a mounted, trusted file"


def dockerfile_problems(dockerfile, ignore_file):
    sent = re.findall(r"^!(\S+)", ignore_file, re.MULTILINE)
    for sources in re.findall(r"^COPY (?!--from)(.+) \S+$", dockerfile, re.MULTILINE):
        for source in sources.split():
            if source.rstrip("/") not in sent or not (release.ROOT / source).exists():
                yield f"COPY {source}: it is missing, or the .dockerignore file leaves it out"
    for stage in re.split(r"^FROM ", dockerfile, flags=re.MULTILINE)[1:]:
        if "\nENTRYPOINT " in stage and re.findall(r"^USER (.+)", stage, re.MULTILINE)[-1:] != ["65532:65532"]:
            yield f"FROM {stage.splitlines()[0]}: it must run as 65532:65532"


def main(sizes):
    problems = set()
    for size in sizes:
        found = manifest_problems(render(TEMPLATE, size), release.node_variables())
        problems |= {f"images/pingpong-node.manifest.template: {problem}" for problem in found}
    for file in IMAGES.glob("*.Dockerfile"):
        found = dockerfile_problems(file.read_text(), file.with_name(f"{file.name}.dockerignore").read_text())
        problems |= {f"images/{file.name}: {problem}" for problem in found}
    if problems:
        sys.exit("\n".join(sorted(problems)))
    print(f"The Dockerfiles and {len(sizes)} manifests agree with the source.")


if __name__ == "__main__":
    main(sys.argv[1:])
