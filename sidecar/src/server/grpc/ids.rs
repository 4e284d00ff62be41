//! The services `Ids`, `Blocks`, `Layouts` and `Series`.

use pawl_api::v1::{
    blocks_server::Blocks, ids_server::Ids, layouts_server::Layouts, series_server::Series, *,
};
use tonic::{Request, Response};

use super::{Api, Reply, deadline, status};
use crate::ids::{Block, Numbered, timestamp};

#[tonic::async_trait]
impl Ids for Api {
    async fn segment(&self, request: Request<SegmentRequest>) -> Reply<SegmentResponse> {
        let SegmentRequest { tag, count } = request.get_ref();
        let segment = self.0.service.segment(tag, or_one(count), deadline(&request));
        let segment = segment.await.map_err(status)?;
        let period = segment.period.unwrap_or_default();
        Ok(Response::new(SegmentResponse { values: segment.values, period }))
    }

    async fn snowflake(&self, request: Request<SnowflakeRequest>) -> Reply<SnowflakeResponse> {
        let SnowflakeRequest { layout, count } = request.get_ref();
        let values =
            self.0.service.snowflake(or_default(layout), or_one(count), deadline(&request));
        Ok(Response::new(SnowflakeResponse { values: values.await.map_err(status)? }))
    }

    async fn decode(&self, request: Request<DecodeRequest>) -> Reply<DecodeResponse> {
        let DecodeRequest { layout, id } = request.get_ref();
        let parts = self.0.service.take_apart(or_default(layout), *id).await.map_err(status)?;
        Ok(Response::new(DecodeResponse {
            time: format!("{:.3}", timestamp(parts.time)),
            unix_millis: parts.time.0,
            worker_id: parts.worker,
            sequence: parts.sequence,
        }))
    }

    async fn uuid(&self, request: Request<UuidRequest>) -> Reply<UuidResponse> {
        let UuidRequest { version, count } = request.get_ref();
        let version = version.unwrap_or(DEFAULT_UUID_VERSION);
        let uuids = self.0.service.uuids(version.into(), or_one(count)).map_err(status)?;
        Ok(Response::new(UuidResponse { values: uuids.iter().map(ToString::to_string).collect() }))
    }
}

#[tonic::async_trait]
impl Blocks for Api {
    async fn take(&self, request: Request<BlockRequest>) -> Reply<BlockResponse> {
        let BlockRequest { tag, count } = request.get_ref();
        let block = self.0.service.block(tag, or_one(count), deadline(&request));
        let Block { first, last, step } = block.await.map_err(status)?;
        Ok(Response::new(BlockResponse { first, last, step }))
    }
}

#[tonic::async_trait]
impl Layouts for Api {
    async fn at(&self, request: Request<AtRequest>) -> Reply<AtResponse> {
        let AtRequest { layout, time } = request.get_ref();
        let ids = self.0.service.snowflakes_at(or_default(layout), time).await.map_err(status)?;
        Ok(Response::new(AtResponse { first: *ids.start(), last: *ids.end() }))
    }
}

#[tonic::async_trait]
impl Series for Api {
    async fn next(&self, request: Request<SeriesRequest>) -> Reply<SeriesResponse> {
        let SeriesRequest { series, key } = request.get_ref();
        let numbered = self.0.service.series(series, key, deadline(&request)).await;
        let Numbered { value, period, text } = numbered.map_err(status)?;
        Ok(Response::new(SeriesResponse { value, period: period.unwrap_or_default(), text }))
    }
}

fn or_one(count: &Option<u32>) -> u64 {
    count.unwrap_or(1).into()
}

fn or_default(layout: &str) -> &str {
    if layout.is_empty() { DEFAULT_LAYOUT } else { layout }
}
