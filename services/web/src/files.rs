//! Files between the browser and the home. None touches the disk in the clear on its way.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody, to_bytes},
    extract::{Path, State},
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode;
use pingpong_client::{ContactId, Error, FileError, MAX_FILE_BYTES, MessageId};
use pingpong_drop_client::inbox;
use tokio::io::AsyncWriteExt;
use tokio_stream::StreamExt;
use tokio_util::io::ReaderStream;

use crate::{
    calls::{BACKUP_FILE, name_of},
    failure::{Failure, Outcome},
    photo,
    server::Shared,
};

/// A scaled photo should take about this long to send.
const PHOTO_TIME: Duration = Duration::from_secs(100);
/// What that comes to with the file lane at the defaults. A faster cluster does not get more.
const PHOTO_BYTES: usize = 380_000;
/// A friend's picture is kept as it is shown, unless that takes over so many times the room of their file.
const KEPT_PREVIEW_FACTOR: usize = 2;

type App = State<Arc<Shared>>;

pub(crate) async fn send(
    State(shared): App,
    Path(contact): Path<ContactId>,
    headers: HeaderMap,
    body: Body,
) -> Outcome<()> {
    let name = headers
        .get("file-name")
        .map(|it| percent_decode(it.as_bytes()));
    let name = name
        .map(|it| it.decode_utf8_lossy().into_owned())
        .unwrap_or_default();
    let file = whole(body).await?;
    let send = move |shared: &Shared| {
        // A handle of its own, so that tabs go on while a large file is copied.
        let mut home = shared.app().home()?.reopen()?;
        let preview = photo::can_preview(&file).then(|| shared.decoder().preview(&file).ok());
        let id = home.send_bytes(&name_of(&home, contact)?, &name, &file)?;
        // The file is queued, so a disk with no room for its picture is no failure.
        preview
            .flatten()
            .and_then(|preview| home.set_preview(id, &preview).ok());
        Ok(())
    };
    shared.work(send).await
}

pub(crate) async fn scale(State(shared): App, body: Body) -> Outcome<Response> {
    let time = |shared: &Shared| Ok(shared.app().home()?.time_to_send(PHOTO_BYTES as u64)?);
    let time = shared.work(time).await?.unwrap_or_default().max(PHOTO_TIME);
    let budget = (PHOTO_BYTES as f64 * PHOTO_TIME.div_duration_f64(time)) as usize;
    let file = whole(body).await?;
    let scale = move |shared: &Shared| shared.decoder().scale(&file, budget);
    Ok(jpeg(shared.work(scale).await?))
}

pub(crate) async fn preview(State(shared): App, Path(id): Path<MessageId>) -> Outcome<Response> {
    let kept = move |shared: &Shared| Ok(shared.app().home()?.preview(id)?);
    if let Some(kept) = shared.work(kept).await? {
        return Ok(jpeg(kept));
    }
    let make = move |shared: &Shared| {
        // Before the file is read, or every picture on the screen could be in memory at once.
        let decoder = shared.decoder();
        let mut home = shared.app().home()?.reopen()?;
        let file = home.read_file(id)?.ok_or(Failure::FileGone)?;
        let preview = decoder.preview(&file)?;
        if preview.len() <= KEPT_PREVIEW_FACTOR * file.len() {
            // It can be made again, so a disk with no room for it is no failure.
            home.set_preview(id, &preview).ok();
        }
        Ok(preview)
    };
    Ok(jpeg(shared.work(make).await?))
}

pub(crate) async fn download(State(shared): App, Path(id): Path<MessageId>) -> Outcome<Response> {
    let read = move |shared: &Shared| {
        let home = shared.app().home()?.reopen()?;
        home.read_file(id)?.ok_or(Failure::FileGone)
    };
    Ok(attachment(shared.work(read).await?.into()))
}

/// A source's document is only ever a download, and is never decoded here.
pub(crate) async fn download_tip(State(shared): App, Path(id): Path<u64>) -> Outcome<Response> {
    let read = move |shared: &Shared| Ok(inbox::file(shared.app().home()?, id)?.1);
    Ok(attachment(shared.work(read).await?.into()))
}

/// Hands out the backup that the last call made, once.
pub(crate) async fn take_backup(State(shared): App) -> Outcome<Response> {
    let take = |shared: &Shared| {
        let mut app = shared.app();
        app.home()?;
        let folder = app.backup.take().ok_or(Failure::NoBackup)?;
        Ok(std::fs::File::open(folder.path().join(BACKUP_FILE))?)
    };
    let file = tokio::fs::File::from_std(shared.work(take).await?);
    Ok(attachment(Body::from_stream(ReaderStream::with_capacity(
        file,
        1 << 18,
    ))))
}

/// Keeps a backup, which is encrypted, for the call that restores it.
pub(crate) async fn give_backup(State(shared): App, body: Body) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let mut file = tokio::fs::File::create(folder.path().join(BACKUP_FILE)).await?;
    let mut parts = body.into_data_stream();
    while let Some(part) = parts.next().await {
        file.write_all(&part?).await?;
    }
    file.flush().await?;
    let keep = |shared: &Shared| {
        shared.app().backup = Some(folder);
        Ok(())
    };
    shared.work(keep).await
}

async fn whole(body: Body) -> Outcome<Bytes> {
    if body.size_hint().lower() > MAX_FILE_BYTES as u64 {
        return Err(Error::from(FileError::TooLarge).into());
    }
    Ok(to_bytes(body, MAX_FILE_BYTES).await?)
}

fn jpeg(bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "image/jpeg")], bytes).into_response()
}

/// With no name, so that a friend's words never reach a header. The page names the download.
fn attachment(body: Body) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    (headers, body).into_response()
}
