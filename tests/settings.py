import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("FLEETWEB_")]:
    if not name.startswith("FLEETWEB_TEST_"):
        del os.environ[name]
folder = tempfile.mkdtemp(prefix="fleetweb-test-")
atexit.register(shutil.rmtree, folder, ignore_errors=True)
os.environ.update(
    FLEETWEB_DATA_DIR=folder,
    # Never the real Azure, whose credential would probe a metadata address.
    FLEETWEB_AZURE_ENDPOINT="http://127.0.0.1:9",
    DATABASE_URL=os.environ.get("FLEETWEB_TEST_DATABASE_URL", ""),
    REDIS_URL="",
)

from fleetweb.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Spares each test client from scanning the static files.
SESSION_COOKIE_AGE = 10**8  # Tests jump weeks ahead.
