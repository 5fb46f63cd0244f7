//! Copies files into and out of the home. A large one takes seconds, so it gets a thread.

use std::{
    fs,
    path::PathBuf,
    thread::{self, JoinHandle},
};

use anyhow::anyhow;
use pingpong_client::{Home, MessageId};

use super::App;

/// A file up to this size is copied at once, which keeps its place among the texts.
const SMALL_BYTES: u64 = 1 << 20;

/// Ends with what to tell the user.
pub(super) type Copying = JoinHandle<anyhow::Result<String>>;

impl App {
    pub(super) fn send_file(&mut self, name: String, path: PathBuf) -> anyhow::Result<()> {
        let bytes = fs::metadata(&path).map_or(0, |file| file.len());
        self.copy(bytes, move |home| {
            home.send_file(&name, &path)?;
            Ok(format!("Queued {}", path.display()))
        })
    }

    pub(super) fn save_file(
        &mut self,
        id: MessageId,
        folder: Option<PathBuf>,
    ) -> anyhow::Result<()> {
        let file = self.home.message(id)?.and_then(|message| message.file);
        self.copy(file.map_or(0, |file| file.size), move |home| {
            let path = home.save_file(id, folder.as_deref())?;
            Ok(format!("Saved as {}", path.display()))
        })
    }

    /// Returns whether a copy has ended, and tells the user how.
    pub(in crate::chat) fn refresh_copies(&mut self) -> bool {
        let Some(ended) = self.copies.iter().position(Copying::is_finished) else {
            return false;
        };
        let outcome = join(self.copies.remove(ended));
        if let Some(words) = self.or_complain(outcome) {
            self.state.inform(words);
        }
        true
    }

    /// Waits for the copies that are under way, one at a time.
    pub(in crate::chat) fn finish_copies(
        &mut self,
    ) -> impl Iterator<Item = anyhow::Result<String>> {
        self.copies.drain(..).map(join)
    }

    fn copy(
        &mut self,
        bytes: u64,
        work: impl FnOnce(&mut Home) -> anyhow::Result<String> + Send + 'static,
    ) -> anyhow::Result<()> {
        if bytes <= SMALL_BYTES {
            self.state.inform(work(&mut self.home)?);
            return Ok(());
        }
        let mut home = self.home.reopen()?;
        let thread = thread::Builder::new().name("copy".into());
        self.copies.push(thread.spawn(move || work(&mut home))?);
        self.state
            .inform("Copying the file. You can go on writing.");
        Ok(())
    }
}

fn join(copying: Copying) -> anyhow::Result<String> {
    (copying.join()).map_err(|_| anyhow!("copying the file failed"))?
}
