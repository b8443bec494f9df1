"""JupyterHub for one class on one Linux machine. classroom.md says how to run it."""

import os
import sys
from pathlib import Path

c = get_config()  # noqa: F821  (JupyterHub provides it)

CLASS_GROUP = "learners"  # the Unix group whose members may log in
CAMP = "/opt/course/camp.toml"  # a copy that every learner can read, without the class list

# Loopback only. Passwords must not cross a network before HTTPS is set up: see classroom.md.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"

c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {CLASS_GROUP}
c.Authenticator.allow_all = False
# Otherwise anyone who had once logged in could still do so after leaving the group.
c.Authenticator.allow_existing_users = False

# Names the settings that give JupyterLab's menus the camp's language.
MENUS = """
from pathlib import Path
from course.workspace.launching import lab_settings
print(lab_settings(Path.home() / "course"))
"""
# This runs as the learner, so root never writes into a folder that a learner controls.
START_SERVER = f"""
set -e
umask 077
course start "$HOME/course" --no-launch --camp {CAMP}
chmod 700 "$HOME/course"
export JUPYTER_RUNTIME_DIR="$HOME/.jupyter/run"  # short, as a socket's path must be
# The first visit opens the first chapter, and later ones the place where the learner left off.
first=$(cd "$HOME/course" && ls notebooks/*.ipynb | head -n 1)
[ -d "$HOME/.jupyter/lab/workspaces" ] || export JUPYTERHUB_DEFAULT_URL="/lab/tree/$first"
export JUPYTERLAB_SETTINGS_DIR="$(python -c '{MENUS}')"
exec jupyterhub-singleuser "$@"
"""
c.Spawner.cmd = ["/bin/sh", "-c", START_SERVER, "start-server"]
c.Spawner.notebook_dir = "~/course"
c.Spawner.args = [
    "--FileContentsManager.pre_save_hook=course.stored_outputs.before_save",
    "--ServerApp.contents_manager_class=course.workspace.contents.Contents",
    # Every account on the machine could listen to a kernel on a TCP port.
    "--KernelManager.transport=ipc",
    # Closing a notebook leaves its kernel, and the kernel's memory, in use.
    "--MappingKernelManager.cull_idle_timeout=1800",
    # Learners cannot install into the shared environment, so do not offer it.
    "--LabApp.extension_manager=readonly",
]
c.Spawner.environment = {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), "/usr/local/bin:/usr/bin:/bin"]),
    # By default each kernel would start a thread for every core.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# A whole class logs in within the same minute.
c.Spawner.http_timeout = 180
