//! `run`.

use pingpong_client::{Event, Home, Standing};

use crate::{
    advice, companions,
    contacts::explain,
    directory::wording,
    notify::Notify,
    profile::warn_if_simulated,
    signals::stop_requested,
    terminal::{note, start_log, timestamp},
};

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    notify: Notify,
}

impl Run {
    pub(crate) fn run(self, open: impl FnOnce() -> anyhow::Result<Home>) -> anyhow::Result<()> {
        start_log();
        let home = open()?;
        warn_if_simulated(home.profile());
        let (mut companions, mut last_trouble) = (
            companions::start(&home, self.notify, log_tips)?,
            String::new(),
        );
        let tell = |event| {
            log(&event, &mut last_trouble);
            companions(event);
        };
        Ok(pingpong_client::run(home, stop_requested(), tell)?)
    }
}

fn log_tips(event: pingpong_drop_client::Event) {
    note(crate::drop::explain_event(&event));
}

/// Never the text itself: this output tends to end up in a log.
fn log(event: &Event, last_trouble: &mut String) {
    match event {
        Event::Online => {
            last_trouble.clear();
            note("online");
        }
        Event::CatchingUp { reads } => note(format_args!(
            "catching up on the time away ({reads} reads to go)"
        )),
        Event::UpToDate => note("up to date"),
        Event::Offline(error) => {
            let trouble = format!(
                "offline: {}. Trying again; queued messages are kept.",
                advice::explain(error)
            );
            if trouble != *last_trouble {
                note(&trouble);
                *last_trouble = trouble;
            }
        }
        Event::Halted(cause) => note(format_args!("error: {}", explain_halt(cause))),
        Event::Resumed => note("messages flow again"),
        Event::Offered { friend, message } => note(format_args!(
            "{friend} offers a file; `pingpong files accept {}` takes it",
            message.id
        )),
        Event::Received { friend, message } => {
            let what = message.file.as_ref().map_or("message", |_| "file");
            let late = (message.is_late())
                .then(|| format!(" (arrived late, written {})", timestamp(message.written)));
            note(format_args!(
                "a {what} from {friend}{}",
                late.unwrap_or_default()
            ));
        }
        Event::NotSaved { id, cause } => note(format_args!(
            "error: {}. The file is kept; `pingpong files save {id} --to DIR` writes it out.",
            advice::explain(cause)
        )),
        Event::Standing {
            friend,
            standing: Standing::Friend,
        } => {
            note(format_args!("{friend} is now your friend"));
        }
        Event::Standing { friend, standing } => {
            note(format_args!("{friend}: {}", explain(*standing)))
        }
        Event::Device(event) => note(crate::devices::explain(event)),
        Event::Directory(news) => wording::news(news).into_iter().for_each(note),
        _ => {}
    }
}

pub(crate) fn explain_halt(cause: &str) -> String {
    format!(
        "No messages flow: {cause}. Cover traffic goes on, so that the moment does not show. \
         After a full disk they go on by themselves; mend any other cause, and restart when it \
         suits you."
    )
}
