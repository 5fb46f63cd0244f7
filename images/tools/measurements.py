"""Prints the attestation policy that admits exactly the given SGX images."""

import json
import os
import shlex
import subprocess
import sys

import release


def signature(image):
    """What the image's SIGSTRUCT says. This needs no SGX hardware."""
    docker = shlex.split(os.environ.get("DOCKER", "docker"))
    command = [*docker, "run", "--rm", "--pull=never", "--network=none", "--platform=linux/amd64"]
    command += ["--entrypoint=gramine-sgx-sigstruct-view", image, "--output-format=json", "/enclave/pingpong-node.sig"]
    try:
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    except (OSError, subprocess.CalledProcessError, ValueError) as error:
        sys.exit(f"cannot read the signature of {image}: {error}\nBuild it with `make images SIGNING_KEY=FILE`.")


def policy(signatures):
    """Takes each image's signature by the image's name."""
    for image, signed in signatures.items():
        if signed["debug_enclave"]:
            sys.exit(f"{image} is a debug enclave, which no policy admits; rebuild it")
        if (signed["isv_prod_id"], signed["isv_svn"]) != (release.PRODUCT_ID, release.SVN):
            sys.exit(f"{image} has another product id or security version than this checkout; rebuild it")
    signers = {signed["mr_signer"] for signed in signatures.values()}
    if len(signers) != 1:
        sys.exit("the images must share one signer, or their enclaves refuse each other; rebuild them with one key")
    return {
        "version": 1,
        "platform": "SGX",
        "mrSigner": signers.pop(),
        "mrEnclaves": [signed["mr_enclave"] for signed in signatures.values()],
        "productId": release.PRODUCT_ID,
        "minSvn": release.SVN_FLOOR,
        "minEvaluationNumber": release.EVALUATION_FLOOR,
    }


if __name__ == "__main__":
    print(json.dumps(policy({image: signature(image) for image in sys.argv[1:]}), indent=2))
