//! An address book to look for, which is too large for a call.

use std::sync::Arc;

use axum::{body::Bytes, extract::State};
use pingpong_client::directory::AddressBook;

use crate::{failure::Outcome, server::Shared};

pub(crate) async fn find(State(shared): State<Arc<Shared>>, body: Bytes) -> Outcome<()> {
    let find = move |shared: &Shared| {
        let book = AddressBook::parse(&body)?;
        let mut app = shared.app();
        app.home()?.find_names(&book.entries)?;
        app.version += 1;
        Ok(())
    };
    shared.work(find).await
}
