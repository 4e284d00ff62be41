//! The commands that make one call each, such as `pawl next`.

use std::{fmt, ops::RangeInclusive, time::Duration};

use anyhow::{Result, anyhow};
use pawl_client::{
    Client, Error,
    v1::{DEFAULT_LAYOUT, DEFAULT_UUID_VERSION, SeriesResponse},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::Output;

/// The commands that call a sidecar.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Take a key's next value. With --count, print the first and the last.
    Next {
        /// A number, or any text of up to 1,024 bytes.
        key: String,
        /// How many adjacent values.
        #[arg(long, short = 'n', env = "PAWL_COUNT")]
        count: Option<u32>,
        #[command(flatten)]
        target: Target,
    },
    /// Read where a key stands, taking no value.
    Current {
        /// A number, or any text of up to 1,024 bytes.
        key: String,
        #[command(flatten)]
        target: Target,
    },
    /// Move a key up, so that its later values are above this one. Prints where it stands.
    Advance {
        /// A number, or any text of up to 1,024 bytes.
        key: String,
        /// The last value that was used elsewhere.
        value: u64,
        #[command(flatten)]
        target: Target,
    },
    /// Take a key's next number in a series, and print its text.
    Series {
        /// A name in the cluster's spec.series.
        series: String,
        /// Any text of up to 1,024 bytes, such as a merchant's name.
        key: String,
        #[command(flatten)]
        target: Target,
    },
    /// Take IDs from a segment tag. A tag with a period prints it after each ID.
    Segment {
        /// A tag in the cluster's spec.segments.
        tag: String,
        #[command(flatten)]
        list: List,
    },
    /// Make Snowflake IDs.
    Snowflake {
        /// A layout in the cluster's spec.snowflakes.
        #[arg(long, env = "PAWL_LAYOUT", default_value = DEFAULT_LAYOUT)]
        layout: String,
        /// Make none, and print the lowest and the highest ID of this time: RFC 3339, or
        /// milliseconds since 1970.
        #[arg(long, env = "PAWL_AT", value_name = "TIME")]
        at: Option<String>,
        #[command(flatten)]
        list: List,
    },
    /// Make UUIDs.
    Uuid {
        /// 4, which is random, or 7, which starts with the time.
        #[arg(long, env = "PAWL_UUID_VERSION", default_value_t = DEFAULT_UUID_VERSION)]
        version: u32,
        #[command(flatten)]
        list: List,
    },
    /// Take a Snowflake ID apart.
    Decode {
        /// The ID.
        id: u64,
        /// The layout that made it.
        #[arg(long, env = "PAWL_LAYOUT", default_value = DEFAULT_LAYOUT)]
        layout: String,
        #[command(flatten)]
        target: Target,
    },
}

/// A call that lists its IDs.
#[derive(clap::Args)]
pub struct List {
    /// How many, one a line.
    #[arg(long, short = 'n', env = "PAWL_COUNT", default_value_t = 1)]
    count: u32,
    #[command(flatten)]
    target: Target,
}

/// The sidecar to call.
#[derive(clap::Args)]
pub struct Target {
    /// The sidecar's gRPC endpoint.
    #[arg(long, env = "PAWL_ADDRESS", value_name = "HOST:PORT", default_value = "127.0.0.1:7410")]
    address: String,
    #[command(flatten)]
    pub access: Access,
}

/// What a call needs besides an address.
#[derive(Clone, clap::Args)]
pub struct Access {
    /// The token, if the cluster's allocators have one.
    #[arg(long, env = "PAWL_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The longest that a call may take.
    #[arg(long, env = "PAWL_TIMEOUT", default_value = "10s", value_parser = humantime::parse_duration)]
    pub timeout: Duration,
}

impl Access {
    /// A client of the gRPC endpoint at `address`.
    pub fn client(&self, address: &str) -> Result<Client, Error> {
        let builder = Client::builder(address).timeout(self.timeout);
        self.token.iter().fold(builder, |builder, token| builder.token(token)).build()
    }
}

impl Target {
    pub fn client(&self) -> Result<Client, Error> {
        self.access.client(&self.address)
    }

    /// A call's error, with what to do about it.
    pub fn advise(&self, error: Error) -> anyhow::Error {
        match error {
            Error::Unreachable(cause) => anyhow!(
                "cannot reach a sidecar at {}: {cause}. \
                 Start one with `pawl dev`, or give its gRPC endpoint as --address",
                self.address
            ),
            Error::Unauthenticated(cause) => anyhow!("{cause}. Set --token or PAWL_TOKEN"),
            Error::Unavailable(cause) => {
                anyhow!("{cause}. Calling again is safe, and `pawl route KEY` shows a key's owner")
            }
            other => other.into(),
        }
    }
}

impl Command {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self, output: Output) -> Result<()> {
        let target = self.target();
        let answer = self.call(&target.client()?).await;
        output.print(&answer.map_err(|error| target.advise(error))?)
    }

    fn target(&self) -> &Target {
        match self {
            Self::Next { target, .. } | Self::Current { target, .. } => target,
            Self::Advance { target, .. } | Self::Series { target, .. } => target,
            Self::Decode { target, .. } => target,
            Self::Segment { list, .. } | Self::Snowflake { list, .. } => &list.target,
            Self::Uuid { list, .. } => &list.target,
        }
    }

    async fn call(&self, client: &Client) -> Result<Answer, Error> {
        Ok(match self {
            Self::Next { key, count, .. } => {
                let values = client.next_range(key, count.unwrap_or(1)).await?;
                let (first, span) = (values.start().to_string(), Answer::span(values));
                if count.is_some() { span } else { Answer { text: first, ..span } }
            }
            Self::Current { key, .. } => Answer::value(client.current(key).await?),
            Self::Advance { key, value, .. } => Answer::value(client.advance(key, *value).await?),
            Self::Series { series, key, .. } => {
                let SeriesResponse { value, period, text } = client.series(series, key).await?;
                let mut json = json!({ "value": value.to_string(), "text": text });
                if !period.is_empty() {
                    json["period"] = period.into();
                }
                Answer { text, json }
            }
            Self::Segment { tag, list } => {
                let segment = client.segment(tag, list.count).await?;
                Answer::list(&segment.values, Some(segment.period).filter(|it| !it.is_empty()))
            }
            Self::Snowflake { layout, at: Some(time), .. } => {
                Answer::span(client.snowflakes_at(layout, time).await?)
            }
            Self::Snowflake { layout, list, .. } => {
                Answer::list(&client.snowflake(layout, list.count).await?, None)
            }
            Self::Uuid { version, list } => {
                Answer::list(&client.uuid(*version, list.count).await?, None)
            }
            Self::Decode { id, layout, .. } => {
                let parts = client.decode(layout, *id).await?;
                Answer {
                    text: format!(
                        "time      {}\nworker    {}\nsequence  {}",
                        parts.time, parts.worker_id, parts.sequence
                    ),
                    json: json!({
                        "time": parts.time,
                        "unixMillis": parts.unix_millis.to_string(),
                        "workerId": parts.worker_id,
                        "sequence": parts.sequence,
                    }),
                }
            }
        })
    }
}

/// As JSON, an answer is what the HTTP endpoint gives.
#[derive(Serialize)]
#[serde(transparent)]
struct Answer {
    #[serde(skip)]
    text: String,
    json: Value,
}

impl Answer {
    fn value(value: u64) -> Self {
        Self { text: value.to_string(), json: json!({ "value": value.to_string() }) }
    }

    fn span(values: RangeInclusive<u64>) -> Self {
        let [first, last] = [values.start(), values.end()].map(ToString::to_string);
        Self { text: format!("{first} {last}"), json: json!({ "first": first, "last": last }) }
    }

    fn list(values: &[impl ToString], period: Option<String>) -> Self {
        let values: Vec<_> = values.iter().map(ToString::to_string).collect();
        let Some(period) = period else {
            return Self { text: values.join("\n"), json: json!({ "values": values }) };
        };
        let lines: Vec<_> = values.iter().map(|value| format!("{value} {period}")).collect();
        Self { text: lines.join("\n"), json: json!({ "values": values, "period": period }) }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
