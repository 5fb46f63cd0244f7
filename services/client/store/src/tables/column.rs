//! The core's types as SQLite's values.

use pingpong_client_core::{
    AccountSecret, DeviceState, FileKey, IdentitySecret, MessageState, ReadSeed, Standing,
    Verification,
    storage::{LinkRole, PlaceState, SeenState},
};
use pingpong_protocol::MailboxKey;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, Value, ValueRef};
use zeroize::Zeroizing;

pub(super) trait Column: Sized {
    fn to_value(&self) -> Value;
    fn from_value(value: ValueRef<'_>) -> FromSqlResult<Self>;
}

macro_rules! columns {
    ($($($type:ty),+: |$this:ident| $to:expr, |$value:ident| $from:expr;)*) => {$($(
        impl Column for $type {
            fn to_value(&self) -> Value {
                let $this = self;
                $to.into()
            }

            fn from_value($value: ValueRef<'_>) -> FromSqlResult<Self> {
                $from
            }
        }
    )+)*};
}

columns! {
    bool, u8, u16, u32, i64: |it| *it, |value| Self::column_result(value);
    String, Vec<u8>: |it| it.clone(), |value| Self::column_result(value);
    [u8; 8], [u8; 16], [u8; 32]: |it| it.to_vec(), |value| Self::column_result(value);
    Zeroizing<String>: |it| it.to_string(), |value| String::column_result(value).map(Self::new);
    AccountSecret, FileKey, IdentitySecret, ReadSeed:
        |it| it.expose().to_vec(), |value| <[u8; 32]>::column_result(value).map(Self::from);
    MailboxKey: |it| it.0.to_vec(), |value| FromSql::column_result(value).map(Self);
    DeviceState, LinkRole, MessageState, PlaceState, SeenState, Standing, Verification:
        |it| <&str>::from(*it).to_owned(), |value| value.as_str()?.parse().map_err(FromSqlError::other);
}

impl<T: Column> Column for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match value {
            ValueRef::Null => Ok(None),
            value => T::from_value(value).map(Some),
        }
    }
}

/// Lets rusqlite read a column, and name it in its errors.
pub(super) struct Read<T>(pub(super) T);

impl<T: Column> FromSql for Read<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        T::from_value(value).map(Self)
    }
}
