//! The user's other devices.

use pingpong_client_core::Device;

use super::Home;
use crate::error::Error;

impl Home {
    /// The user's devices, oldest first, and then those whose links have not been taken.
    pub fn devices(&self) -> Result<Vec<Device>, Error> {
        self.read(|account| account.devices())
    }

    /// Makes a link for a new device, which works once and for a day. Whoever takes it becomes the user.
    pub fn link_device(&mut self, name: &str) -> Result<String, Error> {
        self.change(|account| account.link_device(name))
    }

    /// Makes a new account into a device of the person whose link this is. Their friends, groups
    /// and recent history come once both devices are online.
    pub fn join(&mut self, link: &str) -> Result<(), Error> {
        self.change(|account| account.join(link))
    }

    /// Shuts a device out here and, once they are online, at every friend. Or revokes its link.
    pub fn remove_device(&mut self, name: &str) -> Result<(), Error> {
        self.change(|account| account.remove_device(name))
    }
}
