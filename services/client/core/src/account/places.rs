//! Hands out the places of the mailbox.

use pingpong_protocol::{Mark, Place};

use super::{Transaction, View};
use crate::{
    error::{ContactError, Error},
    storage::{All, PlaceRow, PlaceState, StoreError},
};

impl View<'_> {
    /// A mark with its generation for each of `count` places, and the places that wait for an upload.
    pub(crate) fn marks(&self, count: u32) -> Result<(Vec<Mark>, Vec<Place>), StoreError> {
        let (mut marks, mut revoked) = (vec![Mark::default(); count as usize], Vec::new());
        for row in self.all::<PlaceRow>(All)? {
            if let Some(mark) = marks.get_mut(usize::from(row.index)) {
                mark.generation = row.generation;
            }
            revoked.extend((row.state == PlaceState::Revoked).then(|| place(&row)));
        }
        Ok((marks, revoked))
    }
}

impl Transaction<'_> {
    /// A place that was revoked and is free again, or else the first that was never used.
    pub(super) fn take_place(&mut self) -> Result<Place, Error> {
        let places = self.cluster.friends;
        let used = self.all::<PlaceRow>(All)?;
        let in_state = |state| used.iter().filter(move |row| row.state == state);
        let unused = (used.len() < places as usize).then_some(Place {
            index: used.len() as u16,
            generation: 0,
        });
        let Some(place) = in_state(PlaceState::Free).next().map(place).or(unused) else {
            let revoked = in_state(PlaceState::Revoked).count() as u32;
            return Err(ContactError::NoPlace { places, revoked }.into());
        };
        self.put(PlaceRow {
            index: place.index,
            generation: place.generation,
            state: PlaceState::Taken,
        });
        Ok(place)
    }

    /// Places for what no command has asked for. It leaves a few, so that a friend who keeps
    /// changing devices cannot stop the user from inviting anybody.
    pub(super) fn spare_places<const N: usize>(
        &mut self,
    ) -> Result<Option<[Place; N]>, StoreError> {
        let in_use = self.count_places(|state| state != PlaceState::Free)?;
        if in_use + N as u32 + self.reserved_places() > self.cluster.friends {
            return Ok(None);
        }
        let mut places = Vec::new();
        while places.len() < N {
            match self.take_place() {
                Err(Error::Store(error)) => return Err(error),
                taken => places.push(taken.expect("they were counted")),
            }
        }
        Ok(places.try_into().ok())
    }

    pub(super) fn reserved_places(&self) -> u32 {
        self.cluster.friends / 16
    }

    pub(super) fn count_places(&self, wanted: fn(PlaceState) -> bool) -> Result<u32, StoreError> {
        let places = self.all::<PlaceRow>(All)?;
        Ok(places.iter().filter(|row| wanted(row.state)).count() as u32)
    }

    pub(super) fn revoke_place(&mut self, place: Place) -> Result<(), StoreError> {
        self.update(place.index, |row: &mut PlaceRow| {
            if row.generation == place.generation {
                (row.generation, row.state) = (place.generation + 1, PlaceState::Revoked);
            }
        })
    }

    /// The mailbox has taken this revocation.
    pub(super) fn free_place(&mut self, place: Place) -> Result<(), StoreError> {
        self.update(place.index, |row: &mut PlaceRow| {
            if row.generation == place.generation && row.state == PlaceState::Revoked {
                row.state = PlaceState::Free;
            }
        })
    }
}

fn place(row: &PlaceRow) -> Place {
    Place {
        index: row.index,
        generation: row.generation,
    }
}
