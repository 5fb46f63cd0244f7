//! A frame scheduler, and the channel that its frames travel in.

use std::time::Duration;

use pingpong_attest::peer_enclave;
use pingpong_channel::{Channel, Versions};
use pingpong_client_core::{
    Attested, EnclaveScheduler, PirScheduler,
    frames::{FrameEvent, FrameScheduler, Start, Transmit},
};
use pingpong_pir_core::PirParameters;
use pingpong_protocol::{Malformed, ParameterError, Parameters};
use rand::CryptoRng;

use crate::{error::ConnectionError, profile::Profile};

/// The protocol versions that a client offers in a handshake.
pub const VERSIONS: Versions = Versions {
    min: *pingpong_protocol::VERSIONS.start(),
    max: *pingpong_protocol::VERSIONS.end(),
};

/// A [`FrameScheduler`] whose frames are sealed for a verified server. It does no I/O.
pub struct Link {
    scheduler: Box<dyn FrameScheduler>,
    channel: Option<Channel>,
}

impl Link {
    /// For one run of a client. This is where the server's mode is chosen.
    pub fn new(profile: &Profile, start: Start, rng: &mut impl CryptoRng) -> Self {
        Self::over(match profile.pir_parameters() {
            Some(parameters) => Box::new(PirScheduler::new(parameters, start, rng)),
            None => Box::new(EnclaveScheduler::new(start, rng)),
        })
    }

    /// For a frame scheduler that is already set up.
    pub fn over(scheduler: Box<dyn FrameScheduler>) -> Self {
        Self {
            scheduler,
            channel: None,
        }
    }

    /// Starts a session if the server has the profile's parameters, and returns its first frame.
    pub fn open(
        &mut self,
        mut channel: Channel,
        profile: &Profile,
    ) -> Result<Vec<u8>, ConnectionError> {
        let parameters = admit(profile, channel.peer_parameters())?;
        let attested = peer_enclave(&channel).map(|(report, tcb_status)| Attested {
            simulated: profile.is_simulated(),
            mr_enclave: report.mr_enclave.to_string(),
            mr_signer: report.mr_signer.to_string(),
            svn: report.svn,
            tcb_status: tcb_status.to_string(),
        });
        let frame = channel.seal(&self.scheduler.open(parameters, attested));
        self.channel = Some(channel);
        Ok(frame)
    }

    /// See [`FrameScheduler::frame`].
    pub fn frame(&mut self) -> Option<Vec<u8>> {
        Some(self.channel.as_mut()?.seal(&self.scheduler.frame()?))
    }

    /// See [`FrameScheduler::receive`].
    pub fn receive(&mut self, sealed: &[u8]) -> Result<(), ConnectionError> {
        let channel = (self.channel.as_mut()).ok_or(Malformed("it came out of turn"))?;
        Ok(self.scheduler.receive(&channel.open(sealed)?)?)
    }

    /// See [`FrameScheduler::close`].
    pub fn close(&mut self) {
        self.channel = None;
        self.scheduler.close();
    }

    /// See [`FrameScheduler::transmit`].
    pub fn transmit(&mut self, transmit: Transmit) {
        self.scheduler.transmit(transmit);
    }

    /// See [`FrameScheduler::round`].
    pub fn round(&self) -> Option<Duration> {
        self.scheduler.round()
    }

    /// See [`FrameScheduler::unanswered`].
    pub fn unanswered(&self) -> usize {
        self.scheduler.unanswered()
    }

    /// See [`FrameScheduler::take_events`].
    pub fn take_events(&mut self) -> Vec<FrameEvent> {
        self.scheduler.take_events()
    }

    /// See [`FrameScheduler::finish`].
    pub fn finish(self) -> Vec<FrameEvent> {
        self.scheduler.finish()
    }
}

/// The parameters that a server has stated in its handshake, if they are the profile's cluster's.
pub fn admit(profile: &Profile, stated: &[u8]) -> Result<Parameters, ConnectionError> {
    let (parameters, difference) = match profile.pir_parameters() {
        Some(ours) => {
            let theirs = PirParameters::decode(stated).map_err(ConnectionError::PirParameters)?;
            let difference = (profile.difference(&Profile::for_pir(&theirs, Vec::new(), [0; 32])))
                .or(pir_difference(&ours, &theirs));
            (theirs.common, difference)
        }
        None => {
            let theirs = Parameters::decode(stated).map_err(ConnectionError::Parameters)?;
            let difference = (profile.difference(&Profile::trusting_nothing(&theirs, Vec::new())))
                .or((theirs.routing > profile.routing).then_some("routing"));
            (theirs, difference)
        }
    };
    let (round_ms, least_ms) = (parameters.round_ms, profile.least_round_ms());
    match difference {
        Some(name) => Err(ConnectionError::WrongCluster(name)),
        None if round_ms < least_ms => {
            let error = ParameterError::ShortRound { round_ms, least_ms };
            Err(ConnectionError::Parameters(error))
        }
        None => Ok(parameters),
    }
}

fn pir_difference(ours: &PirParameters, theirs: &PirParameters) -> Option<&'static str> {
    [
        (
            ours.common.writes != theirs.common.writes,
            "number of writes",
        ),
        (ours.common.reads != theirs.common.reads, "number of reads"),
        (ours.ring_cells() != theirs.ring_cells(), "ring size"),
        (
            ours.broadcast_limit() != theirs.broadcast_limit(),
            "broadcast limit",
        ),
    ]
    .into_iter()
    .find_map(|(differs, name)| differs.then_some(name))
}
