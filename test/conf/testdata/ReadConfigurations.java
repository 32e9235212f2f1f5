import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Base64;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.util.GenericOptionsParser;

/**
 * Answers each line "directory TAB options TAB keys" with the keys' values in
 * base64, or with "refused" if the files do not load.
 */
public class ReadConfigurations {
  public static void main(String[] unused) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = requests.readLine()) != null; ) {
      String[] fields = line.split("\t", -1);
      URL[] classpath = {new File(fields[0]).toURI().toURL()};
      Configuration conf = new HdfsConfiguration();
      conf.setClassLoader(new URLClassLoader(classpath, ReadConfigurations.class.getClassLoader()));
      try {
        conf.size();
        new GenericOptionsParser(conf, fields[1].isEmpty() ? new String[0] : fields[1].split(" "));
      } catch (RuntimeException e) {
        System.out.println("refused");
        continue;
      }
      StringBuilder answer = new StringBuilder();
      for (String key : fields[2].split(" ")) {
        answer.append(Base64.getEncoder().encodeToString(value(conf, key).getBytes("UTF-8"))).append(',');
      }
      System.out.println(answer);
    }
  }

  private static String value(Configuration conf, String key) {
    try {
      return conf.get(key, "<unset>");
    } catch (IllegalStateException e) {
      return "<error>";
    }
  }
}
