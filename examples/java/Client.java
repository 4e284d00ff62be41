import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Takes IDs over HTTP, with the JDK alone. Start `pawl dev`, then run `java Client.java`. */
public final class Client {
  private static final String URL =
      System.getenv().getOrDefault("PAWL_URL", "http://localhost:7411");
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private Client() {}

  /** Makes one call of each kind. */
  public static void main(String[] args) throws IOException, InterruptedException {
    String inbox = "/v1/sequences/" + URLEncoder.encode("inbox:42", UTF_8).replace("+", "%20");
    System.out.println("next " + call("POST", inbox + "/next", "", "first"));
    System.out.println(
        "last of three adjacent " + call("POST", inbox + "/next?count=3", "", "last"));
    System.out.println("current " + call("GET", inbox, "", "value"));

    // Moves a key up to where its counter stood in another system.
    call("POST", "/v1/sequences/room:8/advance", "{\"value\": \"9000000000\"}", "value");
    System.out.println("carried on at " + call("POST", "/v1/sequences/room:8/next", "", "first"));

    System.out.println("snowflake " + call("POST", "/v1/snowflakes/default/next", "", "values"));
  }

  /** Returns the first number in a field of the reply. An application would use a JSON library. */
  private static long call(String method, String path, String body, String field)
      throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(URL + path))
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            // Longer than the sidecar's deadline, so that a call ends in a value or in its cause.
            .timeout(Duration.ofSeconds(5))
            .build();
    HttpResponse<String> reply = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
    Matcher number = Pattern.compile('"' + field + "\":\\[?\"(\\d+)\"").matcher(reply.body());
    if (reply.statusCode() != 200 || !number.find()) {
      throw new IOException(reply.body());
    }
    return Long.parseLong(number.group(1));
  }
}
