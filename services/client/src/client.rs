//! Drives the core's client over a home: saves what it changes, and writes received files out.

use pingpong_client_core::{
    Client as Core, Poll, Status,
    directory::{DirectoryClient, News},
    frames::{FrameEvent, StagedAsk, Start, Transmit},
};
use pingpong_client_transport::since_epoch;

use crate::{
    error::Error,
    event::Event,
    home::{Home, RunLock},
};

/// There is at most one for a home.
pub(crate) struct Client {
    pub(crate) home: Home,
    core: Core,
    directory: DirectoryClient,
    /// What the directory's part of a step has given, until the whole step succeeds.
    ask: Option<StagedAsk>,
    news: Vec<News>,
    may_have_downloads: bool,
    _lock: RunLock,
}

impl Client {
    pub(crate) fn start(home: Home) -> Result<(Self, Start), Error> {
        let (lock, lanes) = (home.claim()?, home.profile().parameters().lanes());
        let (core, start) = home.write(|account| Core::start(account, lanes))?;
        let client = Self {
            home,
            core,
            directory: DirectoryClient::default(),
            ask: None,
            news: Vec::new(),
            may_have_downloads: true,
            _lock: lock,
        };
        Ok((client, start))
    }

    /// The next step saves it, for [`Home::status`].
    pub(crate) fn status_mut(&mut self) -> &mut Status {
        self.core.status_mut()
    }

    /// An error loses nothing: the next step that succeeds returns what this one would have.
    pub(crate) fn step(
        &mut self,
        events: Vec<FrameEvent>,
    ) -> Result<(Transmit, Vec<Event>), Error> {
        let refreshed = self.home.read(|account| self.core.refresh(account));
        self.handle(events);
        refreshed?;
        self.step_directory()?;
        loop {
            match self.home.read(|account| self.core.poll(account))? {
                Poll::Save => self.save()?,
                Poll::Ready(mut transmit, events) => {
                    transmit.directory = self.ask.take();
                    let mut events = Vec::from_iter(events.into_iter().map(Event::from));
                    events.extend(self.news.drain(..).map(Event::Directory));
                    // The next step tries again, since this one's work must not be lost.
                    self.may_have_downloads = self.download(&mut events).is_err();
                    return Ok((transmit, events));
                }
            }
        }
    }

    /// Leaves it to the next step or the stop to save the outcome.
    pub(crate) fn handle(&mut self, events: Vec<FrameEvent>) {
        let mut others = Vec::new();
        for event in events {
            match event {
                FrameEvent::Directory(event) => self.directory.handle(event),
                other => others.push(other),
            }
        }
        self.core.handle(others, since_epoch().as_millis() as u64);
    }

    /// Stops in good order, once the link's last events have been handled.
    pub(crate) fn stop(mut self) -> Result<Home, Error> {
        match self.save() {
            // The next run would not repeat the reads whose results have waited for room.
            Err(Error::DiskFull) => {
                let _room = self.home.borrow_room();
                self.save()?;
            }
            saved => saved?,
        }
        // What fails now is tried again at the next start.
        self.may_have_downloads = true;
        self.download(&mut Vec::new()).ok();
        Ok(self.home)
    }

    fn step_directory(&mut self) -> Result<(), Error> {
        let (home, directory) = (&self.home, &mut self.directory);
        if directory.has_events() {
            let news = home.write(|account| directory.write(home.directory_state(), account))?;
            self.news.extend(news);
            directory.saved();
        }
        if self.ask.is_none() {
            let state = home.directory_state();
            self.ask = home.read(|account| directory.poll(state, account, &mut rand::rng()))?;
        }
        Ok(())
    }

    fn save(&mut self) -> Result<(), Error> {
        if self.core.has_unsaved_changes() {
            self.home.write(|account| self.core.write(account))?;
            self.core.saved();
        }
        Ok(())
    }

    /// Saves the files that are whole, and puts their paths into the events.
    fn download(&mut self, events: &mut Vec<Event>) -> Result<(), Error> {
        let is_file = |event: &Event| matches!(event, Event::Received { message, .. } | Event::Changed { message, .. } if message.file.is_some());
        if !self.may_have_downloads && !events.iter().any(is_file) {
            return Ok(());
        }
        for id in self.home.files_to_download()? {
            if let Err(cause) = self.home.save_file(id, None) {
                events.push(Event::NotSaved { id, cause });
            }
        }
        for event in events {
            if let Event::Received { message, .. } = event
                && let Some(now) = self.home.message(message.id)?
            {
                *message = now;
            }
        }
        Ok(())
    }
}
