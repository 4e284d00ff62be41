//! Unix sockets.

use std::fs;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};

use crate::support::{Server, pawl, soon};

const FLAGS: [&str; 3] = [
    "--grpc=127.0.0.1:0,unix:grpc.sock",
    "--http=127.0.0.1:0,unix:http.sock",
    "--resp=unix:resp.sock,127.0.0.1:0",
];

async fn exchange(server: &Server, socket: &str, request: &str) -> String {
    let mut socket = UnixStream::connect(server.folder.path().join(socket)).await.unwrap();
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut reply = String::new();
    soon(socket.read_to_string(&mut reply)).await.unwrap();
    reply
}

#[tokio::test]
async fn each_endpoint_serves_a_socket_beside_its_port_and_again_after_a_crash() {
    let mut server = Server::with("{}", &FLAGS).await;
    assert_eq!(exchange(&server, "resp.sock", "INCR a\r\nQUIT\r\n").await, ":1\r\n+OK\r\n");
    let reply = exchange(&server, "http.sock", "POST /v1/sequences/a/next HTTP/1.0\r\n\r\n").await;
    assert!(reply.ends_with(r#"{"first":"2","last":"2"}"#), "{reply}");
    let client = pawl_client::Client::new(&server.unix("grpc.sock")).unwrap();
    assert_eq!(client.next("a").await, Ok(3));
    assert_eq!(server.redis().await.call("INCR a").await, 4);

    server.process.kill().await;
    server.start_again().await;
    assert!(client.next("a").await.unwrap() > 4);
    server.process.stop().await;
    assert!(!server.folder.path().join("resp.sock").exists());
}

#[tokio::test]
async fn a_path_that_is_in_use_is_refused_and_left_alone() {
    let server = Server::with("{}", &FLAGS).await;
    let data = format!("--data={}", server.folder.path().join("second").display());
    for (resp, cause) in [
        (server.unix("resp.sock"), "Choose another --resp"),
        (server.unix("config"), "Choose another --resp"),
        (server.unix("none/resp.sock"), "No such file"),
        ("resp.sock".into(), "IP:PORT or unix:PATH"),
    ] {
        let others = ["dev", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0", "--admin=127.0.0.1:0"];
        pawl(&[&others[..], &[&data, "--resp", &resp]].concat()).fails_with(&[cause]);
    }
    assert!(!fs::read(server.folder.path().join("config")).unwrap().is_empty());
    assert_eq!(exchange(&server, "resp.sock", "QUIT\r\n").await, "+OK\r\n");
}
