//! A friend who holds the conversation's keys cannot get past the client's limits.

mod acceptance;
mod hostile;

use pingpong_client_core::Error;
use pingpong_client_store::Database;
use pingpong_fuzz::HostileFriend;
use pingpong_protocol::Parameters;
use pingpong_simulator::Device;

/// With a victim whose rows are in SQLite.
fn mallory() -> Result<HostileFriend, Error> {
    let parameters = Parameters {
        friends: 64,
        ..Parameters::new("test")
    };
    let store = Box::new(Database::in_memory().unwrap());
    let device = Device::create(store, &parameters, &mut rand::rng())?;
    HostileFriend::of(device, "mallory", parameters)
}
