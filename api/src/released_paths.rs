//! The released items that have moved to `pawl-client`, used by their old paths.
//!
//! cargo-semver-checks cannot follow a re-export into another crate, so the compiler checks these.

use std::{fmt::Debug, ops::RangeInclusive, time::Duration};

use tonic::{Response, Status, Streaming, transport::Channel};

use crate::{
    client::{Builder, Client, Error},
    v1::{ids_client::IdsClient, sequences_client::SequencesClient, *},
};

#[test]
fn every_message_is_still_written_with_the_same_fields() {
    fn is_message(_: impl prost::Message + Clone + Debug + Default + PartialEq + Unpin) {}
    macro_rules! literals {
        ($($message:ident { $($field:ident: $kind:ty),* })*) => {
            $(is_message($message { $($field: <$kind>::default()),* });)*
        };
    }
    literals! {
        SegmentRequest { tag: String, count: Option<u32> }
        SegmentResponse { values: Vec<u64>, period: String }
        SnowflakeRequest { layout: String, count: Option<u32> }
        SnowflakeResponse { values: Vec<u64> }
        DecodeRequest { layout: String, id: u64 }
        DecodeResponse { time: String, unix_millis: u64, worker_id: u32, sequence: u32 }
        UuidRequest { version: Option<u32>, count: Option<u32> }
        UuidResponse { values: Vec<String> }
        NextRequest { key: String, count: Option<u32> }
        NextResponse { first: u64, last: u64 }
        CurrentRequest { key: String }
        CurrentResponse { value: u64 }
        NextManyRequest { keys: Vec<String>, uids: Vec<u64>, counts: Vec<u32> }
        NextManyResponse { values: Vec<u64> }
        CurrentManyRequest { keys: Vec<String>, uids: Vec<u64> }
        CurrentManyResponse { values: Vec<u64> }
        StreamRequest { keys: Vec<String>, uids: Vec<u64>, counts: Vec<u32>, id: u64, deadline_ms: u32 }
        StreamResponse { values: Vec<u64>, failures: Vec<Failure>, id: u64 }
        Failure { calls: Vec<u32>, code: i32, message: String }
    }
}

#[test]
fn the_limits_are_the_same() {
    assert_eq!((MAX_KEYS, MAX_REQUEST_BYTES), (10_000_usize, 4_usize << 20));
    assert_eq!((DEFAULT_LAYOUT, DEFAULT_UUID_VERSION), ("default", 7_u32));
}

#[test]
fn every_error_can_still_be_made() {
    fn is_error(_: impl std::error::Error + Clone + Eq + From<Status> + Send + Sync) {}
    use Error::*;
    for variant in [Invalid, NotFound, OutOfRange, Unauthenticated, Unavailable, Unreachable] {
        is_error(variant(String::new()));
    }
}

#[expect(dead_code, reason = "it only has to compile")]
async fn the_client_has_its_methods() -> Result<impl Clone + Send + Sync, Error> {
    let builder: Builder = Client::builder("").token("").timeout(Duration::ZERO);
    let client: Client = builder.build().or(Client::new(""))?;
    let _: u64 = client.next(1).await?;
    let _: RangeInclusive<u64> = client.next_range("key", 1_u32).await?;
    let _: u64 = client.current("key").await?;
    let _: SegmentResponse = client.segment("tag", 1_u32).await?;
    let _: Vec<u64> = client.snowflake("layout", 1_u32).await?;
    let _: DecodeResponse = client.decode("layout", 1_u64).await?;
    let _: Vec<String> = client.uuid(7_u32, 1_u32).await?;
    Ok(client)
}

#[expect(dead_code, reason = "it only has to compile")]
async fn the_generated_clients_have_their_calls() -> Result<(), Box<dyn std::error::Error>> {
    let mut ids: IdsClient<Channel> = IdsClient::connect("").await?;
    let _: Response<SegmentResponse> = ids.segment(SegmentRequest::default()).await?;
    let _: Response<SnowflakeResponse> = ids.snowflake(SnowflakeRequest::default()).await?;
    let _: Response<DecodeResponse> = ids.decode(DecodeRequest::default()).await?;
    let _: Response<UuidResponse> = ids.uuid(UuidRequest::default()).await?;

    let mut keys: SequencesClient<Channel> = SequencesClient::connect("").await?;
    let _: Response<NextResponse> = keys.next(NextRequest::default()).await?;
    let _: Response<CurrentResponse> = keys.current(CurrentRequest::default()).await?;
    let _: Response<NextManyResponse> = keys.next_many(NextManyRequest::default()).await?;
    let _: Response<CurrentManyResponse> = keys.current_many(CurrentManyRequest::default()).await?;
    let batches = tokio_stream::empty::<StreamRequest>();
    let _: Response<Streaming<StreamResponse>> = keys.stream(batches).await?;
    Ok(())
}
