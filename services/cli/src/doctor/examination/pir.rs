//! A visitor's session with a server in PIR mode. It leaves no account there.

use pingpong_client_core::{PirScheduler, frames::Start};
use pingpong_client_transport::{ConnectionError, Link, Stream};
use pingpong_pir_core::{PirParameters, Refusal};
use pingpong_protocol::{MailboxKey, Mark, Open, PerLane};
use tokio::time::Instant;

use super::{
    Check, Finding, Visit,
    session::{LATE, Session},
    span,
};

/// Odd, so that the median is one of them.
const REQUESTS: usize = 3;

impl Visit {
    pub(super) async fn visit_pir_server(
        &mut self,
        session: Session,
        parameters: PirParameters,
    ) -> Result<(), Finding> {
        let (mut stream, round) = (session.stream, session.parameters.round());
        let marks = PerLane::text_only(vec![Mark::default(); parameters.common.friends as usize]);
        let mut start: Start = Open::new(MailboxKey(rand::random()), marks).into();
        start.opening.sign_up_token = self.doctor.sign_up_token.clone();
        let scheduler = PirScheduler::new(parameters, start, &mut rand::rng()).visiting();
        let mut link = Link::over(Box::new(scheduler));

        let open = link.open(session.channel, self.doctor.dialer.profile());
        let open = open.map_err(|error| failure(Check::Session, &error))?;
        self.exchange(Check::Session, &mut stream, &mut link, open)
            .await?;
        self.note(Check::Session.passed("the server lets a client in"));

        let mut waits = Vec::new();
        while waits.len() < REQUESTS
            && let Some(request) = link.frame()
        {
            let sent = Instant::now();
            self.exchange(Check::Rounds, &mut stream, &mut link, request)
                .await?;
            waits.push(sent.elapsed());
        }
        if link.unanswered() > 0 {
            let advice = "Tell the server's operator: no release does that.";
            return Err(Check::Rounds.failed("the server's replies cannot be read", advice));
        }
        waits.sort();
        let median = waits[REQUESTS / 2];
        let detail = format!(
            "an answer takes {}, and may take {}",
            span(median),
            span(round / 2)
        );
        self.note(match median.div_duration_f64(round) {
            ..0.5 => Check::Rounds.passed(detail),
            ..1.0 => Check::Rounds.warns(detail, LATE),
            _ => Check::Rounds.failed(detail, LATE),
        });
        Ok(())
    }

    async fn exchange(
        &self,
        check: Check,
        stream: &mut Stream,
        link: &mut Link,
        frame: Vec<u8>,
    ) -> Result<(), Finding> {
        stream.send(frame);
        let reply = async { stream.receive().await.map_err(|error| error.to_string()) };
        let reply = self.within(link.round().unwrap_or_default(), reply).await;
        let reply = reply.map_err(|cause| check.failed(cause, LATE))?;
        link.receive(&reply).map_err(|error| failure(check, &error))
    }
}

fn failure(check: Check, error: &ConnectionError) -> Finding {
    let advice = match error {
        ConnectionError::SignUpToken => "Ask the server's operator for a current sign-up token.",
        ConnectionError::PirRefused(Refusal::Full) => {
            "The server's operator must add workers, or raise their limit."
        }
        ConnectionError::PirRefused(Refusal::Unavailable) => {
            "The server's operator must check that its store runs."
        }
        _ => "Try again. If it stays so, tell the server's operator.",
    };
    check.failed(error, advice)
}
