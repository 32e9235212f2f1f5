import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Base64;
import org.apache.hadoop.hdfs.tools.DFSHAAdmin;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs Apache's haadmin many times in one JVM. Each line "answer TAB arguments"
 * gets the line "exit code,stdout,stderr", the outputs in base64.
 */
public class RunHAAdmin {
  public static void main(String[] unused) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    PrintStream replies = System.out;
    // Binds the logger to the real stderr, so that no log line is captured.
    org.slf4j.LoggerFactory.getLogger(RunHAAdmin.class).isInfoEnabled();
    for (String line; (line = requests.readLine()) != null; ) {
      String[] fields = line.split("\t", -1);
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      ByteArrayOutputStream err = new ByteArrayOutputStream();
      System.setIn(new ByteArrayInputStream((fields[0] + "\n").getBytes("UTF-8")));
      System.setOut(new PrintStream(out, true));
      System.setErr(new PrintStream(err, true));
      int code;
      try {
        code = ToolRunner.run(new DFSHAAdmin(), fields[1].isEmpty() ? new String[0] : fields[1].split(" "));
      } catch (RuntimeException e) {
        code = 1; // As the JVM exits on an uncaught exception.
      }
      Base64.Encoder base64 = Base64.getEncoder();
      replies.println((code & 0xff) + "," + base64.encodeToString(out.toByteArray()) + "," + base64.encodeToString(err.toByteArray()));
    }
  }
}
