"""Adds what docker-compose.yaml needs to the .env in this folder. What is there stays as it is."""

import os
import re
import secrets
from base64 import urlsafe_b64encode
from pathlib import Path

PASSWORDS = (
    "ADMIN_PASSWORD",
    "POSTGRES_PASSWORD",
    "AIRFLOW_DB_PASSWORD",
    "CELERY_DB_PASSWORD",
    "STORE_DB_PASSWORD",
    "BROKER_PASSWORD",
)
STAND_IN_FOR_ROOT = 50000


def main() -> None:
    # Containers run as the owner of the project's folder, and never as root.
    user, group = (os.getuid(), os.getgid()) if os.getuid() else (STAND_IN_FOR_ROOT,) * 2
    for folder in (Path("project"), Path("project/var")):
        if not folder.exists():  # Docker would make it for root
            folder.mkdir()
            os.chown(folder, user, group)

    wanted = {name: secrets.token_hex(16) for name in PASSWORDS} | {
        "API_SECRET_KEY": secrets.token_hex(32),
        "JWT_SECRET": secrets.token_hex(64),
        "FERNET_KEY": urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        "RUN_AS": f"{user}:{group}",
    }
    with open(".env", "ab+", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        os.fchmod(file.fileno(), 0o600)
        file.seek(0)
        text = file.read().decode("utf-8-sig", errors="replace")
        present = re.findall(r"^\s*(?:export\s+)?(\w+)\s*=", text, re.MULTILINE)
        lines = [f"{name}={value}\n" for name, value in wanted.items() if name not in present]
        if lines:
            file.write("".join(["\n" if text else "", *lines]).encode())
            file.flush()
            os.fsync(file.fileno())
    print("Wrote the secrets to .env." if lines else ".env already has every secret.")
    for path in map(Path, ("project", "project/var", "project/.env")):
        if path.exists() and path.stat().st_uid == 0:
            print(f"Containers cannot use {path}, which is root's: chown -R {user}:{group} project")
            break
    print("Sign in to Airflow as admin, with its ADMIN_PASSWORD.")


if __name__ == "__main__":
    main()
