// Takes IDs with go-redis. Start `pawl dev`, then run `go run client.go`.
//
// This is version 5, which Debian packages. In version 9, each call takes a context first.
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"gopkg.in/redis.v5"
)

func main() {
	address, isSet := os.LookupEnv("PAWL_ADDRESS")
	if !isSet {
		address = "localhost:7412"
	}
	pawl := redis.NewClient(&redis.Options{
		Addr: address,
		// Longer than the sidecar's deadline, so that a call ends in a value or in its cause.
		ReadTimeout: 5 * time.Second,
		// Sending a call again costs at most a gap.
		MaxRetries: 3,
	})
	defer pawl.Close()

	fmt.Println("next", must(pawl.Incr("inbox:42").Result()))
	fmt.Println("last of three adjacent", must(pawl.IncrBy("inbox:42", 3).Result()))
	fmt.Println("current", must(pawl.Get("inbox:42").Int64()))

	// SetNX moves a key up, here to where its counter stood in another system.
	must(pawl.SetNX("room:7", 9000000000, 0).Result())
	fmt.Println("carried on at", must(pawl.Incr("room:7").Result()))

	snowflake := redis.NewStringCmd("PAWL.SNOWFLAKE")
	if err := pawl.Process(snowflake); err != nil {
		log.Fatal(err)
	}
	fmt.Println("snowflake", snowflake.Val())
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
