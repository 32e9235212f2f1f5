import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;

/** Makes a directory every 10 ms through Hadoop's HA client, and prints a line for each. */
public class StockClient {
  public static void main(String[] args) throws Exception {
    FileSystem fs = FileSystem.get(new HdfsConfiguration());
    String root = "/stock-" + UUID.randomUUID();
    for (long i = 0; ; i++) {
      fs.mkdirs(new Path(root + "/" + i / 1000 + "/" + i));
      System.out.println(i);
      Thread.sleep(10);
    }
  }
}
