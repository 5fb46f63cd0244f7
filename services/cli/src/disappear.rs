//! `disappear`, and how a lifetime is read and written.

use std::{
    io::{self, Write},
    str::FromStr,
    time::Duration,
};

use pingpong_client::Home;

use crate::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Disappear {
    /// The friend or group
    name: String,

    /// How long new messages last, such as 30s, 8h or "1 week", or off. Leave it out to see the setting
    #[arg(value_name = "DURATION|off")]
    lifetime: Option<Lifetime>,
}

/// How long messages last. `None` is for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lifetime(pub(crate) Option<Duration>);

impl Disappear {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let Some(Lifetime(lifetime)) = self.lifetime else {
            let lifetime = home.contact(&self.name)?.lifetime;
            return Ok(writeln!(
                io::stdout(),
                "{}",
                lifetime.map_or("off".into(), spell)
            )?);
        };
        home.set_lifetime(&self.name, lifetime)?;
        note(match lifetime {
            Some(lifetime) => format!(
                "New messages disappear for everybody after {}, read or not. Earlier ones stay.",
                spell(lifetime)
            ),
            None => "New messages stay. Those that were set to disappear still do.".into(),
        });
        Ok(())
    }
}

impl FromStr for Lifetime {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let typed = typed.trim();
        if typed.eq_ignore_ascii_case("off") {
            return Ok(Self(None));
        }
        // Lowercase, or `5M` would be five months.
        match humantime::parse_duration(&typed.to_lowercase()) {
            Ok(lifetime) => Ok(Self(Some(lifetime))),
            Err(error) => Err(format!("{error}; write it as 30s, 5m, 8h, 1d, 4w or off")),
        }
    }
}

/// In the largest unit that it is a whole number of.
pub(crate) fn spell(lifetime: Duration) -> String {
    let seconds = lifetime.as_secs();
    let units = [
        (604_800, "week"),
        (86_400, "day"),
        (3600, "hour"),
        (60, "minute"),
    ];
    let unit = (units.into_iter()).find(|&(length, _)| seconds.is_multiple_of(length));
    let (length, name) = unit.unwrap_or((1, "second"));
    let plural = if seconds == length { "" } else { "s" };
    format!("{} {name}{plural}", seconds / length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lifetime_reads_as_people_type_it_and_as_it_is_shown() {
        for (typed, shown) in [
            ("90s", "90 seconds"),
            ("5M", "5 minutes"),
            ("1h 30m", "90 minutes"),
            (" 1 Day ", "1 day"),
            ("14d", "2 weeks"),
        ] {
            let lifetime = typed.parse::<Lifetime>().unwrap();
            assert_eq!(spell(lifetime.0.unwrap()), shown);
            assert_eq!(shown.parse(), Ok(lifetime));
        }
        assert_eq!("OFF".parse(), Ok(Lifetime(None)));
        assert!("5".parse::<Lifetime>().unwrap_err().contains("30s, 5m"));
    }
}
