//! The load over gRPC: unary, on a stream, or through the Rust client.

use anyhow::{Context, Result};
use futures::future::join_all;
use pawl_client::{
    Client, Error,
    v1::{
        self, advances_client::AdvancesClient, ids_client::IdsClient,
        sequences_client::SequencesClient, series_client::SeriesClient,
    },
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{
    Status, Streaming,
    metadata::AsciiMetadataValue,
    transport::{Channel, Endpoint},
};

use super::{
    target::Target,
    work::{Reply, Request},
};
use crate::history::Op;

/// A connection of one client's own.
pub struct Grpc {
    sequences: SequencesClient<Channel>,
    ids: IdsClient<Channel>,
    advances: AdvancesClient<Channel>,
    series: SeriesClient<Channel>,
    bearer: Bearer,
    stream: Option<(mpsc::Sender<v1::StreamRequest>, Streaming<v1::StreamResponse>)>,
}

struct Bearer(Option<AsciiMetadataValue>);

impl Grpc {
    pub async fn connect(target: &Target, streaming: bool) -> Result<Self> {
        let channel =
            Endpoint::from_shared(format!("http://{}", target.address))?.connect().await?;
        let bearer = Bearer(target.bearer().map(|header| header.parse()).transpose()?);
        let mut sequences = SequencesClient::new(channel.clone());
        let mut stream = None;
        if streaming {
            let (requests, outgoing) = mpsc::channel(1);
            let opened = sequences.stream(bearer.on(ReceiverStream::new(outgoing))).await;
            stream = Some((requests, opened.map_err(Error::from)?.into_inner()));
        }
        let (advances, series) =
            (AdvancesClient::new(channel.clone()), SeriesClient::new(channel.clone()));
        Ok(Self { sequences, ids: IdsClient::new(channel), advances, series, bearer, stream })
    }

    pub async fn send(&mut self, request: &Request<'_>) -> Result<Reply> {
        let (Some((requests, responses)), Op::Next | Op::Current) = (&mut self.stream, request.op)
        else {
            return self.unary(request).await.or_else(|status| match status.into() {
                broken @ Error::Unreachable(_) => Err(broken.into()),
                refusal => Ok(request.failed(refusal)),
            });
        };
        let v1::NextManyRequest { keys, uids, counts } = batch(request);
        requests.send(v1::StreamRequest { keys, uids, counts, ..Default::default() }).await?;
        let response = responses.message().await.map_err(Error::from)?;
        let response = response.context("the sidecar ended the stream")?;
        let mut reply = Reply::of(response.values);
        for failure in response.failures {
            for index in failure.calls {
                reply.values.get_mut(index as usize).and_then(Option::take);
            }
            reply.error = Some(failure.message);
        }
        Ok(reply)
    }

    async fn unary(&mut self, request: &Request<'_>) -> Result<Reply, Status> {
        let Self { sequences, ids, advances, series, bearer, .. } = self;
        let (name, count) = (request.name.to_owned(), Some(request.size));
        Ok(match request.op {
            Op::Next if request.size == 1 => {
                let ask =
                    v1::NextRequest { key: request.keys().collect(), count: Some(request.count) };
                Reply::of([sequences.next(bearer.on(ask)).await?.into_inner().first])
            }
            Op::Current if request.size == 1 => {
                let ask = v1::CurrentRequest { key: request.keys().collect() };
                Reply::of([sequences.current(bearer.on(ask)).await?.into_inner().value])
            }
            Op::Next => {
                Reply::of(sequences.next_many(bearer.on(batch(request))).await?.into_inner().values)
            }
            Op::Current => {
                let v1::NextManyRequest { keys, uids, .. } = batch(request);
                let ask = v1::CurrentManyRequest { keys, uids };
                Reply::of(sequences.current_many(bearer.on(ask)).await?.into_inner().values)
            }
            Op::Advance => {
                let (keys, values) = request.keys().map(|key| (key.into(), request.target)).unzip();
                let ask = v1::AdvanceManyRequest { keys, values };
                Reply::of(advances.advance_many(bearer.on(ask)).await?.into_inner().values)
            }
            Op::Series => {
                let ask = v1::SeriesRequest {
                    series: request.series.into(),
                    key: request.keys().collect(),
                };
                numbered(series.next(bearer.on(ask)).await?.into_inner())
            }
            Op::Segment | Op::OrderedSegment => {
                let ask = v1::SegmentRequest { tag: name, count };
                segment(ids.segment(bearer.on(ask)).await?.into_inner())
            }
            Op::Snowflake => {
                let ask = v1::SnowflakeRequest { layout: name, count };
                Reply::of(ids.snowflake(bearer.on(ask)).await?.into_inner().values)
            }
            Op::Uuid => {
                let ask = v1::UuidRequest { version: None, count };
                request.read(&ids.uuid(bearer.on(ask)).await?.into_inner().values)
            }
        })
    }
}

/// Makes a request's calls through the Rust client, all at once.
pub async fn merged(client: &Client, request: &Request<'_>) -> Result<Reply> {
    let Request { op, name, size, count, .. } = *request;
    Ok(match op {
        Op::Next | Op::Current => {
            let calls = request.keys().map(|key| async move {
                match op {
                    Op::Next => client.next_range(key, count).await.map(|range| *range.start()),
                    _ => client.current(key).await,
                }
            });
            let mut reply = Reply::default();
            for outcome in join_all(calls).await {
                reply.push(outcome.map(u128::from).map_err(|error| error.to_string()));
            }
            reply
        }
        Op::Advance => {
            let targets = Vec::from_iter(request.keys().map(|key| (key, request.target)));
            Reply::of(client.advance_many(&targets).await?)
        }
        Op::Series => {
            numbered(client.series(request.series, String::from_iter(request.keys())).await?)
        }
        Op::Segment | Op::OrderedSegment => segment(client.segment(name, size).await?),
        Op::Snowflake => Reply::of(client.snowflake(name, size).await?),
        Op::Uuid => request.read(&client.uuid(v1::DEFAULT_UUID_VERSION, size).await?),
    })
}

impl Bearer {
    fn on<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        request
    }
}

fn batch(request: &Request<'_>) -> v1::NextManyRequest {
    let counts = match (request.op, request.count) {
        (Op::Next, 1) => Vec::new(),
        (Op::Next, count) => vec![count; request.numbers.len()],
        _ => vec![0; request.numbers.len()],
    };
    if request.name.is_empty() {
        v1::NextManyRequest { keys: Vec::new(), uids: request.numbers.clone(), counts }
    } else {
        v1::NextManyRequest { keys: request.keys().collect(), uids: Vec::new(), counts }
    }
}

fn segment(response: v1::SegmentResponse) -> Reply {
    let period = Some(response.period).filter(|period| !period.is_empty());
    Reply { period, ..Reply::of(response.values) }
}

fn numbered(v1::SeriesResponse { value, period, .. }: v1::SeriesResponse) -> Reply {
    segment(v1::SegmentResponse { values: vec![value], period })
}
