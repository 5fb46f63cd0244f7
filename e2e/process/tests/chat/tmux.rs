//! `pingpong chat` in a real terminal: a tmux server of its own.

use std::{
    fs::{self, File},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    process::Command,
    sync::LazyLock,
};

use anyhow::{Context, Result, ensure};
use nix::{libc::O_NOCTTY, unistd::Pid};
use pingpong_process::{User, wait_for};
use tempfile::TempDir;

use crate::pingpong_path;

/// The pinned tmux, which is installed at its first use.
static TMUX: LazyLock<PathBuf> = LazyLock::new(|| {
    let install = concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/install.sh");
    let directory = stdout_of(Command::new(install).arg("tmux")).expect("tmux is installed");
    PathBuf::from(directory.trim()).join("tmux")
});

/// Runs its arguments, and then tells how they left the terminal.
const SHELL: &str = r#"
    echo 'the shell'; before=$(stty -g)
    sh -c 'echo $$ > pid; exec "$@"' sh "$@"; status=$?
    [ "$(stty -g)" = "$before" ] && modes=restored || modes=changed
    echo "ended with $status, modes $modes"; exec cat
"#;

/// Dropping it closes the terminal.
pub(crate) struct Window {
    directory: TempDir,
}

impl Window {
    /// `environment` is what `env` takes: `NAME=VALUE`, and then perhaps a program to run it with.
    pub(crate) fn open(user: &User, environment: &[&str], arguments: &[&str]) -> Result<Self> {
        let window = Self {
            directory: TempDir::new()?,
        };
        let mut tmux = window.command();
        tmux.args([
            "new-session",
            "-d",
            "-x",
            "110",
            "-y",
            "30",
            "sh",
            "-c",
            SHELL,
            "sh",
        ]);
        tmux.args(["env", "-u", "NO_COLOR"]).args(environment);
        tmux.args([pingpong_path(), "--home"]).arg(&user.home);
        stdout_of(tmux.arg("chat").args(arguments)).map(|_| window)
    }

    pub(crate) fn tmux(&self, arguments: &[&str]) -> Result<String> {
        stdout_of(self.command().args(arguments))
    }

    /// Keys by their names in tmux, with spaces between.
    pub(crate) fn press(&self, keys: &str) -> Result<()> {
        stdout_of(self.command().arg("send-keys").args(keys.split(' '))).map(drop)
    }

    /// Types `text` and Enter, and sees each taken: on a busy machine, this line and the next could
    /// otherwise arrive together, as a paste does.
    pub(crate) fn enter(&self, text: &str) -> Result<()> {
        wait_for("chat to start", || Ok(self.ask("#{alternate_on}")? == "1"))?;
        for keys in [text, "\r"] {
            let before = self.screen()?;
            self.write(keys.as_bytes())?;
            wait_for(
                &format!("{keys:?} to show"),
                || Ok(self.screen()? != before),
            )?;
        }
        Ok(())
    }

    /// Hands over `bytes` as they are, in one write.
    pub(crate) fn write(&self, bytes: &[u8]) -> Result<()> {
        fs::write(self.directory.path().join("input"), bytes)?;
        self.tmux(&["load-buffer", "input", ";", "paste-buffer", "-r", "-d"])
            .map(drop)
    }

    pub(crate) fn paste(&self, text: &str) -> Result<()> {
        self.tmux(&["set-buffer", "--", text])?;
        self.tmux(&["paste-buffer", "-p"]).map(drop)
    }

    pub(crate) fn screen(&self) -> Result<String> {
        self.tmux(&["capture-pane", "-p"])
    }

    /// The value of a tmux format.
    pub(crate) fn ask(&self, format: &str) -> Result<String> {
        Ok(self.tmux(&["display-message", "-p", format])?.trim().into())
    }

    /// Waits until one row holds all of `texts`, and returns the screen.
    pub(crate) fn wait_for_row(&self, texts: &[&str]) -> Result<String> {
        let mut screen = String::new();
        let shown = wait_for(&format!("{texts:?}"), || {
            screen = self.screen()?;
            let is_shown = (screen.lines()).any(|row| texts.iter().all(|text| row.contains(text)));
            ensure!(is_shown || !screen.contains("ended with"), "chat has ended");
            Ok(is_shown)
        });
        shown.with_context(|| screen.clone()).map(|()| screen)
    }

    /// Of `pingpong`.
    pub(crate) fn pid(&self) -> Result<Pid> {
        let pid = fs::read_to_string(self.directory.path().join("pid"))?;
        Ok(Pid::from_raw(pid.trim().parse()?))
    }

    pub(crate) fn device(&self) -> Result<File> {
        let path = self.ask("#{pane_tty}")?;
        Ok(File::options()
            .write(true)
            .custom_flags(O_NOCTTY)
            .open(path)?)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&*TMUX);
        command.current_dir(&self.directory).env_remove("TMUX");
        command
            .env("no_proxy", "*")
            .env("LC_ALL", "C.UTF-8")
            .args(["-u", "-f", "/dev/null", "-S"]);
        command.arg(self.directory.path().join("socket"));
        command
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]).ok();
    }
}

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?}: {complaint}");
    Ok(String::from_utf8(output.stdout)?)
}
