//! What a request's words mean. A command that is read without error has taken no value yet.

use pawl_protocol::{Key, settings::MAX_COUNT};

use super::{connection_command::ConnectionCommand, ids::Ids, words::Words};
use crate::{
    error::{Error, quoted},
    routing::{Call, check_count},
    server::request::{check_keys, number},
};

/// The longest name of a command.
const MAX_NAME_BYTES: usize = 16;

pub enum Command<'a> {
    /// With a count that has been checked.
    Incr(Key, u32),
    Get(Key),
    Mget(Vec<Call>),
    Ids(Ids<'a>),
    Connection(ConnectionCommand<'a>),
    Multi,
    Exec,
    Discard,
    Quit,
    /// The start of an HTTP request, whose body must not be taken for commands.
    Http,
}

impl<'a> Command<'a> {
    #[inline(always)]
    pub fn read(words: Words<'a>) -> Result<Self, Error> {
        if words.len() == 2 && words.is(0, "INCR") {
            return Ok(Self::Incr(words.key(1)?, 1));
        }
        Self::read_any(words)
    }

    fn read_any(words: Words<'a>) -> Result<Self, Error> {
        let name = words.get(0).unwrap_or_default();
        let mut upper = [0; MAX_NAME_BYTES];
        let upper = upper.get_mut(..name.len()).unwrap_or_default();
        upper.iter_mut().zip(name).for_each(|(upper, byte)| *upper = byte.to_ascii_uppercase());

        Ok(match (&*upper, words.len() - 1) {
            (b"INCRBY", 2) => Self::Incr(words.key(1)?, increment(words)?),
            (b"GET", 1) => Self::Get(words.key(1)?),
            (b"MGET", keys @ 1..) => {
                check_keys(keys)?;
                let calls = (1..=keys).map(|index| words.key(index).map(Call::current));
                Self::Mget(calls.collect::<Result<_, _>>()?)
            }
            (b"GET", 2) if words.get(2).is_some_and(|it| it.starts_with(b"HTTP/")) => Self::Http,
            (b"POST" | b"HOST:", _) => Self::Http,
            (b"INCR" | b"GET", _) => return Err(words.usage("a key")),
            (b"INCRBY", _) => return Err(words.usage("a key and a count")),
            (b"MGET", _) => return Err(words.usage("one key or more")),
            (b"PAWL.SEGMENT", _) => Self::Ids(Ids::segment(words)?),
            (b"PAWL.SNOWFLAKE", _) => Self::Ids(Ids::snowflake(words)?),
            (b"PAWL.UUID", _) => Self::Ids(Ids::uuid(words)?),
            (b"MULTI", 0) => Self::Multi,
            (b"EXEC", 0) => Self::Exec,
            (b"DISCARD", 0) => Self::Discard,
            (b"MULTI" | b"EXEC" | b"DISCARD", _) => return Err(words.usage("none")),
            (b"QUIT", _) => Self::Quit,
            (upper, _) => match ConnectionCommand::read(upper, words)? {
                Some(command) => Self::Connection(command),
                None => return Err(unknown(upper, name)),
            },
        })
    }
}

fn increment(words: Words<'_>) -> Result<u32, Error> {
    let text = words.get(2).unwrap_or_default();
    let count = number("a count", text).map_err(|_| {
        Error::invalid(format!("a count is from 1 to {MAX_COUNT}, not {}", quoted(text)))
    });
    check_count(count?, MAX_COUNT)
}

/// Clients look for the words "unknown command" to learn that they can do without one.
fn unknown(upper: &[u8], name: &[u8]) -> Error {
    let advice = match upper {
        b"SET" | b"SETNX" | b"SETEX" | b"PSETEX" | b"MSET" | b"MSETNX" | b"GETSET" => {
            "setting a key could repeat a value. To start above a number, raise spec.floor"
        }
        b"DEL" | b"UNLINK" | b"GETDEL" | b"FLUSHDB" | b"FLUSHALL" => {
            "starting a key over would repeat its values. Use a new key; an idle one costs no disk"
        }
        b"DECR" | b"DECRBY" | b"INCRBYFLOAT" => "values are integers that only rise. Use INCR",
        b"EXPIRE" | b"PEXPIRE" | b"EXPIREAT" | b"PEXPIREAT" | b"TTL" | b"PTTL" => {
            "keys never expire. For a daily or monthly counter, use PAWL.SEGMENT on a tag with a period"
        }
        b"WATCH" | b"UNWATCH" => {
            "MULTI is a batch, and is not isolated. Use INCRBY for adjacent values"
        }
        _ => "Pawl has INCR, INCRBY, GET, MGET, PAWL.SEGMENT, PAWL.SNOWFLAKE and PAWL.UUID",
    };
    Error::invalid(format!("unknown command {}: {advice}", quoted(name)))
}
