import java.sql.*;
import java.util.*;

/** Prints what Spark's JDBC driver makes of a server, one line for each question. */
public class JdbcClient {
    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        List<String> found = new ArrayList<>();
        while (rows.next())
            for (String column : columns) found.add(rows.getString(column));
        rows.close();
        System.out.println(label + ": " + found);
    }

    public static void main(String[] arguments) throws Exception {
        try (Connection connection = DriverManager.getConnection(arguments[0]);
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE SCHEMA shop");
            statement.execute("CREATE TABLE shop.items (id INT, price DECIMAL(6, 2), tags ARRAY<STRING>)");
            statement.executeUpdate("INSERT INTO shop.items VALUES (1, 9.5, array('a', NULL))");
            statement.execute("CREATE VIEW shop.cheap AS SELECT id FROM shop.items");

            ResultSet row = statement.executeQuery("SELECT *, map('k', 1) m, named_struct('x', 2) s, "
                    + "parse_json('[1]') v, DATE'2020-01-02' d FROM shop.items");
            row.next();
            System.out.println("values: " + List.of(row.getInt("id"), row.getBigDecimal("price"),
                    Arrays.toString((Object[]) row.getArray(3).getArray()), row.getObject("m"),
                    Arrays.toString(((Struct) row.getObject("s")).getAttributes()), row.getString("v"), row.getDate("d")));
            System.out.println("type: " + row.getMetaData().getColumnTypeName(2));

            long sum = 0;
            for (ResultSet many = statement.executeQuery("SELECT * FROM range(200000)"); many.next(); )
                sum += many.getLong(1);
            System.out.println("sum: " + sum);
            try {
                statement.executeQuery("SELECT 1 / 0").next();
            } catch (SQLException error) {
                System.out.println("error: " + error.getSQLState() + " " + error.getMessage().contains("DIVIDE_BY_ZERO"));
            }

            DatabaseMetaData about = connection.getMetaData();
            System.out.println("version: " + about.getDatabaseProductVersion());
            System.out.println("schema: " + connection.getCatalog() + "." + connection.getSchema());
            System.out.println("keywords: " + about.getSQLKeywords().contains("ASOF"));
            print("catalogs", about.getCatalogs(), "TABLE_CAT");
            print("schemas", about.getSchemas(), "TABLE_SCHEM");
            print("tables", about.getTables(null, "shop", "%", null), "TABLE_NAME", "TABLE_TYPE");
            print("columns", about.getColumns(null, "shop", "items", "%"), "COLUMN_NAME", "TYPE_NAME");
        }
    }
}
