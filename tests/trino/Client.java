import io.airlift.units.Duration;
import io.trino.client.ClientSession;
import io.trino.client.StatementClient;
import io.trino.client.StatementClientFactory;
import java.net.URI;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import okhttp3.OkHttpClient;

/** Runs statements with the library that Trino's JDBC driver speaks through, and prints the rows. */
public class Client {
    public static void main(String[] arguments) {
        Map<String, String> prepared = new HashMap<>();
        for (String sql : Arrays.copyOfRange(arguments, 1, arguments.length)) {
            ClientSession session = ClientSession.builder()
                    .server(URI.create(arguments[0]))
                    .principal(Optional.of("analyst"))
                    .catalog("hive")
                    .timeZone(ZoneId.of("UTC"))
                    .locale(Locale.ENGLISH)
                    .clientRequestTimeout(Duration.valueOf("1m"))
                    .preparedStatements(prepared)
                    .build();
            StatementClient client = StatementClientFactory.newStatementClient(new OkHttpClient(), session, sql);
            for (; client.isRunning(); client.advance()) {
                if (client.currentData().getData() != null && sql.startsWith("EXECUTE")) {
                    client.currentStatusInfo().getColumns().forEach(it -> System.out.println(it.getName() + it.getType()));
                    client.currentData().getData().forEach(System.out::println);
                }
            }
            if (client.finalStatusInfo().getError() != null) {
                throw new IllegalStateException(client.finalStatusInfo().getError().getMessage());
            }
            prepared.putAll(client.getAddedPreparedStatements());
        }
        System.exit(0);
    }
}
