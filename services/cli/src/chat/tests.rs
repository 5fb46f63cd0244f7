//! The messenger on a terminal in memory. What needs a friend who answers is in the process tests.

mod directory;
mod keys;
mod looks;
mod messages;

use jiff::tz::TimeZone;
use pingpong_attest::Policy;
use pingpong_client::{Home, Profile};
use pingpong_protocol::Parameters;
use ratatui::{
    Terminal,
    backend::TestBackend,
    buffer::{Buffer, CellWidth},
    crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers},
};

use super::{
    app::{App, Effect},
    draw::draw,
};

fn home(invited: &[&str]) -> Home {
    let addresses = vec!["http://127.0.0.1:1".into()];
    let profile = Profile::new(&Parameters::new("test"), addresses, Policy::simulated());
    let mut home = Home::in_memory(&profile, &mut rand::rng()).unwrap();
    for name in invited {
        home.invite(name).unwrap();
    }
    home
}

/// The app and its terminal, drawn after every event as the real loop does.
struct Seat {
    app: App,
    terminal: Terminal<TestBackend>,
}

impl Seat {
    fn new(home: Home, width: u16, height: u16) -> Self {
        let mut app = App::new(home, &[], TimeZone::UTC).unwrap();
        app.refresh_status(None, true);
        let terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let mut seat = Self { app, terminal };
        seat.resize(width, height);
        seat
    }

    fn event(&mut self, event: Event) -> Option<Effect> {
        let effect = self.app.handle(event);
        let drawn = self.terminal.draw(|frame| {
            self.app.fit(frame.area());
            draw(frame, self.app.state(), true);
        });
        drawn.map(|_| effect).unwrap()
    }

    fn resize(&mut self, width: u16, height: u16) {
        self.terminal.backend_mut().resize(width, height);
        self.event(Event::Resize(width, height));
    }

    fn key(&mut self, code: KeyCode) -> Option<Effect> {
        self.event(Event::Key(code.into()))
    }

    fn control(&mut self, letter: char) -> Option<Effect> {
        self.event(Event::Key(KeyEvent::new(
            KeyCode::Char(letter),
            KeyModifiers::CONTROL,
        )))
    }

    /// A line feed is Enter.
    fn write(&mut self, text: &str) {
        for character in text.chars() {
            self.key(if character == '\n' {
                KeyCode::Enter
            } else {
                KeyCode::Char(character)
            });
        }
    }

    fn screen(&self) -> String {
        text_of(self.terminal.backend().buffer())
    }

    fn draft(&self) -> &str {
        self.app.state().pane().draft.text()
    }

    fn history(&self, name: &str) -> Vec<String> {
        let history = self.app.home().history(name).unwrap();
        history.into_iter().map(|message| message.text).collect()
    }

    #[track_caller]
    fn assert_shows(&self, text: &str) {
        let screen = self.screen();
        assert!(screen.contains(text), "expected {text:?} in\n{screen}");
    }
}

fn text_of(buffer: &Buffer) -> String {
    let mut text = String::new();
    for y in 0..buffer.area.height {
        let mut x = 0;
        while x < buffer.area.width {
            text += buffer[(x, y)].symbol();
            x += buffer[(x, y)].cell_width().max(1);
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}
