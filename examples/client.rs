//! Takes IDs with the Rust client. Start `pawl dev`, then run `cargo run --example client`.

use futures::future::try_join_all;
use pawl_client::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let address = std::env::var("PAWL_ADDRESS").unwrap_or_else(|_| "localhost:7410".into());
    let pawl = Client::new(&address)?;

    println!("next {}", pawl.next("inbox:42").await?);
    println!("three adjacent {:?}", pawl.next_range("inbox:42", 3).await?);
    println!("current {}", pawl.current("inbox:42").await?);

    // Concurrent calls share one request.
    let members = [7, 8, 9].map(|uid| pawl.next(uid));
    println!("one for each member {:?}", try_join_all(members).await?);

    println!("snowflake {}", pawl.snowflake("default", 1).await?[0]);
    Ok(())
}
