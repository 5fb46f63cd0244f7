//! Standard output, in one write per drawing.

use std::{
    cell::RefCell,
    io::{self, Write},
    rc::Rc,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::{Errno, write},
};

/// Clones share one buffer. Only [`Self::send`] can fail: ratatui shows the cursor when it is
/// dropped, and would panic if that failed on a terminal that has been closed.
#[derive(Clone, Default)]
pub(super) struct Output(Rc<RefCell<Vec<u8>>>);

impl Output {
    pub(super) fn send(&self) -> io::Result<()> {
        let (bytes, output) = (self.0.take(), io::stdout());
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let written = match write(&output, rest) {
                // An earlier program has left the terminal non-blocking.
                Err(Errno::AGAIN) => {
                    poll(&mut [PollFd::new(&output, PollFlags::OUT)], None).map(|_| 0)
                }
                written => written,
            };
            match written {
                Ok(length) => rest = &rest[length..],
                Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
