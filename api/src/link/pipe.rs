//! A connection that carries only messages, each after its length, and answers them in order.
//!
//! It is for the one call that is on the request path, where HTTP/2 would take half of the time.
//! The two ends agree on it in the TLS handshake, so a caller can tell when it must use gRPC.

use std::{future::ready, io, time::Duration};

use bytes::Bytes;
use futures::{
    SinkExt, Stream, StreamExt,
    stream::{self, PollNext},
};
use prost::Message;
use tokio::time::timeout;
use tokio_util::{
    codec::{Framed, LengthDelimitedCodec},
    sync::CancellationToken,
};

use super::Wire;

/// Its name in the handshake.
pub(super) const PROTOCOL: &[u8] = b"pawl-pipe/1";
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// How long a caller may send nothing, or read nothing, before it is dropped.
const MAX_SILENCE: Duration = Duration::from_secs(20);

/// From one encoded message to the encoded reply.
pub(super) type Answer = dyn Fn(Bytes) -> io::Result<Bytes> + Send + Sync;

/// One end of a pipe.
pub struct Pipe(Framed<Box<dyn Wire>, LengthDelimitedCodec>);

impl Pipe {
    pub(super) fn new(wire: Box<dyn Wire>) -> Self {
        Self(LengthDelimitedCodec::builder().max_frame_length(MAX_MESSAGE_BYTES).new_framed(wire))
    }

    /// Sends `requests` while the replies are being read. The replies end only in an error.
    pub fn call<Reply: Message + Default>(
        self,
        requests: impl Stream<Item = impl Message>,
    ) -> impl Stream<Item = io::Result<Reply>> {
        let (output, input) = self.0.split();
        let sending = requests.map(|it| Ok(Bytes::from(it.encode_to_vec()))).forward(output);
        let unsent = stream::once(sending).filter_map(|sent| ready(sent.err()));
        let ended = stream::iter([io::Error::other("it has closed the connection")]);
        let replies = input.map(|reply| Ok(Reply::decode(reply?)?)).chain(ended.map(Err));
        // Replies that have come are read before a failed write is reported.
        stream::select_with_strategy(replies, unsent.map(Err), |(): &mut ()| PollNext::Left)
    }

    /// Answers until the caller has gone, or `shutdown`.
    pub(super) async fn serve(
        self,
        answer: &Answer,
        shutdown: CancellationToken,
    ) -> io::Result<()> {
        let mut pipe = std::pin::pin!(self.0.take_until(shutdown.cancelled_owned()));
        while let Some(request) = timeout(MAX_SILENCE, pipe.next()).await? {
            timeout(MAX_SILENCE, pipe.send(answer(request?.freeze())?)).await??;
        }
        SinkExt::<Bytes>::close(&mut pipe).await
    }
}
