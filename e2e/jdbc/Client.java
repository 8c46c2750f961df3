import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;

/** Uses a cluster through PostgreSQL's driver, and prints a line for each thing that it learns. */
public class Client {
  static void print(String label, ResultSet rows, String... columns) throws SQLException {
    while (rows.next()) {
      List<String> cells = new ArrayList<>();
      for (String column : columns) cells.add(rows.getString(column));
      System.out.println(label + " " + String.join("|", cells));
    }
  }

  static void insert(Connection connection) throws SQLException {
    PreparedStatement insert = connection.prepareStatement("INSERT INTO shop.orders VALUES (?, ?, ?, ?, ?, ?)");
    for (int id = 1; id <= 3; id++) {
      insert.setLong(1, id);
      insert.setString(2, id == 3 ? null : "o'" + id);
      insert.setBigDecimal(3, new BigDecimal("-10000.05"));
      insert.setObject(4, OffsetDateTime.parse("2027-01-03T12:00:00.5+01:00"));
      insert.setBytes(5, new byte[] {0, -1});
      insert.setArray(6, connection.createArrayOf("int4", new Integer[] {id, null}));
      insert.addBatch();
    }
    System.out.println("inserted " + Arrays.toString(insert.executeBatch()));
  }

  /** From its fifth run the driver names the statement, and asks for binary values. */
  static void select(Connection connection) throws SQLException {
    PreparedStatement select = connection.prepareStatement("SELECT * FROM shop.orders WHERE id = ? AND at > ?");
    Set<String> seen = new LinkedHashSet<>();
    for (int run = 0; run < 7; run++) {
      select.setInt(1, 2);
      select.setTimestamp(2, Timestamp.valueOf("2026-01-01 00:00:00"));
      ResultSet row = select.executeQuery();
      row.next();
      seen.add(List.of(row.getObject(1), row.getObject(2), row.getObject(3), row.getObject(4, OffsetDateTime.class).toInstant(),
          Arrays.toString(row.getBytes(5)), Arrays.toString((Object[]) row.getArray(6).getArray())).toString());
    }
    System.out.println("selected " + seen + " as " + select.getMetaData().getColumnTypeName(3));
  }

  static void fetchInParts(Connection connection) throws SQLException {
    connection.setAutoCommit(false);
    Statement statement = connection.createStatement();
    statement.setFetchSize(3000);
    long sum = 0;
    for (ResultSet rows = statement.executeQuery("SELECT n FROM generate_series(1, 100000) n"); rows.next(); ) sum += rows.getInt(1);
    connection.commit();
    connection.setAutoCommit(true);
    System.out.println("fetched " + sum);
  }

  static void describe(DatabaseMetaData catalog) throws SQLException {
    print("database", catalog.getCatalogs(), "TABLE_CAT");
    print("schema", catalog.getSchemas(null, "s%"), "TABLE_SCHEM");
    print("table", catalog.getTables(null, null, "%", new String[] {"TABLE", "VIEW"}), "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE", "REMARKS");
    print("column", catalog.getColumns(null, "shop", "orders", "%"), "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE");
    print("key", catalog.getPrimaryKeys(null, "shop", "orders"), "COLUMN_NAME", "PK_NAME");
    print("index", catalog.getIndexInfo(null, "shop", "orders", false, true), "INDEX_NAME", "COLUMN_NAME");
    print("foreign key", catalog.getExportedKeys(null, "shop", "orders"), "FKTABLE_NAME", "FKCOLUMN_NAME", "PKCOLUMN_NAME");
    System.out.println("types " + catalog.getTypeInfo().next());
  }

  public static void main(String[] args) throws SQLException {
    try (Connection connection = DriverManager.getConnection(args[0], args[1], args[2])) {
      Statement statement = connection.createStatement();
      statement.execute("CREATE SCHEMA shop; CREATE TABLE shop.orders (id BIGINT PRIMARY KEY, note VARCHAR(9), price NUMERIC(8,2),"
          + " at TIMESTAMPTZ, seal BYTEA, parts INT[]); CREATE INDEX by_price ON shop.orders (price);"
          + " CREATE TABLE shop.refunds (amount INT, of_order BIGINT REFERENCES shop.orders);"
          + " CREATE VIEW ids AS SELECT id FROM shop.orders; COMMENT ON TABLE shop.orders IS 'placed'");
      insert(connection);
      select(connection);
      fetchInParts(connection);
      describe(connection.getMetaData());
      statement.setQueryTimeout(1);
      try {
        statement.executeQuery("SELECT count(*) FROM generate_series(1, 10000000000000) n WHERE n % 7 = 8");
      } catch (SQLException error) {
        System.out.println("cancelled " + error.getSQLState() + ", still valid " + connection.isValid(30));
      }
    }
  }
}
