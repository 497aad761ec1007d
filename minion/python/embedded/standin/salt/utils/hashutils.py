import hashlib
from typing import Union

from salt.utils.stringutils import to_bytes


def get_hash(path: str, form: str = "sha256", chunk_size: int = 65536) -> str:
    digest = hashlib.new(form)
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(chunk_size), b""):
            digest.update(chunk)
    return digest.hexdigest()


def md5_digest(instr: Union[str, bytes]) -> str:
    return hashlib.md5(to_bytes(instr)).hexdigest()


def sha256_digest(instr: Union[str, bytes]) -> str:
    return hashlib.sha256(to_bytes(instr)).hexdigest()


def sha512_digest(instr: Union[str, bytes]) -> str:
    return hashlib.sha512(to_bytes(instr)).hexdigest()
