//! Copies files into and out of the home. A large one takes seconds, so it gets a thread.

use std::{
    fs, mem,
    path::PathBuf,
    thread::{self, JoinHandle},
};

use anyhow::{Context, anyhow};
use pingpong_client::{Error, FileError, Home, MAX_FILE_BYTES, MessageId};

use super::App;

/// A file up to this size is copied at once.
const SMALL_BYTES: u64 = 1 << 20;

/// A copy that is under way holds the home's lock, so this thread must not write meanwhile.
#[derive(Default)]
pub(super) struct Copies {
    /// Each ends with what to tell the user.
    threads: Vec<JoinHandle<anyhow::Result<String>>>,
    /// What was written meanwhile, and to whom.
    held_texts: Vec<(String, String)>,
}

impl Copies {
    pub(super) fn are_under_way(&self) -> bool {
        !self.threads.is_empty()
    }
}

impl App {
    pub(super) fn send_text(&mut self, name: String, text: &str) -> anyhow::Result<()> {
        if !self.copies.are_under_way() {
            return Ok(self.home.send(&name, text)?);
        }
        self.copies.held_texts.push((name, text.into()));
        self.state
            .inform("It is queued as soon as the file is copied.");
        Ok(())
    }

    pub(super) fn send_files(&mut self, name: String, paths: Vec<PathBuf>) -> anyhow::Result<()> {
        let mut bytes = 0;
        for path in &paths {
            let size = fs::metadata(path).map_or(0, |file| file.len());
            if size > MAX_FILE_BYTES as u64 {
                return Err(Error::from(FileError::TooLarge)).context(path.display().to_string());
            }
            bytes += size;
        }
        self.copy(bytes, move |home| {
            for (queued, path) in paths.iter().enumerate() {
                let sent = home.send_file(&name, path);
                match queued {
                    0 => sent?,
                    _ => sent.with_context(|| {
                        format!("only the files before {} are queued", path.display())
                    })?,
                };
            }
            Ok(match &paths[..] {
                [path] => format!("Queued {}", path.display()),
                paths => format!("Queued {} files", paths.len()),
            })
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

    /// Returns whether the copies have ended, and tells the user how.
    pub(in crate::chat) fn refresh_copies(&mut self) -> bool {
        let threads = &self.copies.threads;
        if threads.is_empty() || !threads.iter().all(JoinHandle::is_finished) {
            return false;
        }
        let finished = self.finish_copies();
        if let Some(words) = self.or_complain(finished) {
            self.state.inform(words.join(". "));
        }
        true
    }

    /// Waits for every copy, and queues the texts that waited for them. Returns the first failure.
    pub(in crate::chat) fn finish_copies(&mut self) -> anyhow::Result<Vec<String>> {
        let copies = mem::take(&mut self.copies);
        let copied = Vec::from_iter(copies.threads.into_iter().map(join));
        let send = |(name, text): (String, String)| {
            (self.home.send(&name, &text)).with_context(|| format!("{text:?} was not queued"))
        };
        let sent = Vec::from_iter(copies.held_texts.into_iter().map(send));
        sent.into_iter().collect::<anyhow::Result<()>>()?;
        copied.into_iter().collect()
    }

    fn copy(
        &mut self,
        bytes: u64,
        work: impl FnOnce(&mut Home) -> anyhow::Result<String> + Send + 'static,
    ) -> anyhow::Result<()> {
        if bytes <= SMALL_BYTES && !self.copies.are_under_way() {
            self.state.inform(work(&mut self.home)?);
            return Ok(());
        }
        let mut home = self.home.reopen()?;
        let thread = thread::Builder::new().name("copy".into());
        self.copies
            .threads
            .push(thread.spawn(move || work(&mut home))?);
        self.state
            .inform("Copying the file. You can go on writing.");
        Ok(())
    }
}

fn join(copying: JoinHandle<anyhow::Result<String>>) -> anyhow::Result<String> {
    (copying.join()).map_err(|_| anyhow!("copying the file failed"))?
}
