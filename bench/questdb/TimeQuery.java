// Embeds QuestDB with its own defaults and no network, runs the statements on standard input, and answers each query
// with a line of its first row's values. Usage: java -cp questdb.jar TimeQuery.java <empty folder> <folder of files>

import io.questdb.ServerMain;
import io.questdb.cairo.CairoEngine;
import io.questdb.cairo.security.AllowAllSecurityContext;
import io.questdb.cairo.sql.Record;
import io.questdb.cairo.sql.RecordCursor;
import io.questdb.cairo.sql.RecordCursorFactory;
import io.questdb.griffin.SqlExecutionContext;
import io.questdb.griffin.SqlExecutionContextImpl;
import io.questdb.griffin.engine.functions.bind.BindVariableServiceImpl;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.Map;

public class TimeQuery {
    private static Map<String, String> settings(String files) {
        Map<String, String> settings = new HashMap<>();
        for (String service : new String[] {"HTTP", "HTTP_MIN", "PG", "LINE_TCP", "LINE_UDP", "TELEMETRY"}) {
            settings.put("QDB_" + service + "_ENABLED", "false");
        }
        settings.put("QDB_CAIRO_SQL_COPY_ROOT", files);
        return settings;
    }

    private static String answer(CairoEngine engine, SqlExecutionContext context, String sql) throws Exception {
        if (!sql.startsWith("SELECT")) {
            engine.execute(sql, context);
            return "";
        }
        try (RecordCursorFactory factory = engine.select(sql, context);
                RecordCursor cursor = factory.getCursor(context)) {
            cursor.hasNext();
            Record row = cursor.getRecord();
            return row.getLong(0) + " " + row.getDouble(1);
        }
    }

    public static void main(String[] arguments) throws Exception {
        // A query that is cut off must not go on running.
        ProcessHandle.current().parent().orElseThrow().onExit().thenRun(() -> Runtime.getRuntime().halt(1));
        try (ServerMain server = ServerMain.create(arguments[0], settings(arguments[1]))) {
            server.start();
            CairoEngine engine = server.getEngine();
            int workers = server.getWorkerPoolManager().getSharedQueryWorkerCount();
            SqlExecutionContext context = new SqlExecutionContextImpl(engine, workers)
                    .with(AllowAllSecurityContext.INSTANCE, new BindVariableServiceImpl(engine.getConfiguration()));
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
            for (String sql = input.readLine(); sql != null; sql = input.readLine()) {
                System.out.println("answer: " + answer(engine, context, sql));
            }
        }
        System.exit(0);
    }
}
