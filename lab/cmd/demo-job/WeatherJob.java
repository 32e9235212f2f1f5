import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.FileOutputFormat;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.RecordWriter;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.TextInputFormat;
import org.apache.hadoop.mapred.TextOutputFormat;
import org.apache.hadoop.mapred.pipes.Submitter;
import org.apache.hadoop.mapreduce.security.TokenCache;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.util.Progressable;

/**
 * Runs ./task over ./records as a Pipes job on HDFS, while it keeps a ledger file open. It prints
 * each stage with the count of flushed lines and waits for a line in reply, so that a fault falls
 * within the job on a machine of any speed.
 */
public class WeatherJob {
  private static final BufferedReader REPLIES = new BufferedReader(new InputStreamReader(System.in));
  private static final AtomicInteger MAPS = new AtomicInteger();
  private static final AtomicInteger FLUSHED = new AtomicInteger();
  private static volatile boolean finished;

  private static synchronized void reach(String stage) throws IOException {
    System.out.println(stage + " " + FLUSHED.get());
    if (REPLIES.readLine() == null) {
      throw new IOException("the demo has gone");
    }
  }

  public static class Input extends TextInputFormat {
    @Override
    public RecordReader<LongWritable, Text> getRecordReader(InputSplit split, JobConf job, Reporter reporter)
        throws IOException {
      reach("map-" + MAPS.incrementAndGet());
      return super.getRecordReader(split, job, reporter);
    }
  }

  public static class Output extends TextOutputFormat<Text, Text> {
    @Override
    public RecordWriter<Text, Text> getRecordWriter(FileSystem fs, JobConf job, String name, Progressable progress)
        throws IOException {
      RecordWriter<Text, Text> open = super.getRecordWriter(fs, job, name, progress);
      reach("reduce");
      return open;
    }
  }

  private static JobConf describe() {
    JobConf job = new JobConf(new HdfsConfiguration());
    job.setInputFormat(Input.class);
    job.setOutputFormat(Output.class);
    FileInputFormat.setInputPaths(job, new Path("/weather/records"));
    FileOutputFormat.setOutputPath(job, new Path("/weather/answer"));
    Submitter.setIsJavaRecordReader(job, true);
    Submitter.setIsJavaRecordWriter(job, true);
    Submitter.setExecutable(job, job.get("fs.defaultFS") + "/weather/task");
    // The local runner gives the shell a file: URL, and none of what YARN would provide.
    job.set(Submitter.INTERPRETOR, new File("task").getAbsolutePath());
    System.setProperty("yarn.app.container.log.dir", new File(".").getAbsolutePath());
    byte[] secret = java.util.UUID.randomUUID().toString().getBytes(StandardCharsets.UTF_8);
    TokenCache.setJobToken(new Token<>(new byte[1], secret, new Text("job"), new Text()), job.getCredentials());
    return job;
  }

  private static Void keep(FSDataOutputStream ledger) throws Exception {
    boolean last;
    do {
      last = finished;
      ledger.write(String.format("%01023d\n", FLUSHED.get()).getBytes(StandardCharsets.UTF_8));
      ledger.hflush();
      FLUSHED.incrementAndGet();
      Thread.sleep(10);
    } while (!last);
    return null;
  }

  private static void fetch(FileSystem fs, String from, String to) throws IOException {
    IOUtils.copyBytes(fs.open(new Path(from)), new FileOutputStream(to), 1 << 16, true);
  }

  public static void main(String[] args) throws Exception {
    JobConf job = describe();
    FileSystem fs = FileSystem.get(job);
    fs.copyFromLocalFile(new Path("records"), new Path("/weather/records"));
    fs.copyFromLocalFile(new Path("task"), new Path("/weather/task"));

    // Small blocks make the ledger ask each active for new ones.
    FSDataOutputStream ledger = fs.create(new Path("/weather/ledger"), false, 4096, (short) 1, 128 << 10);
    FutureTask<Void> keeper = new FutureTask<>(() -> keep(ledger));
    new Thread(keeper).start();
    try {
      Submitter.runJob(job);
    } finally {
      finished = true;
    }
    keeper.get();

    try (FileSystem otherClient = FileSystem.newInstance(job)) {
      fetch(otherClient, "/weather/ledger", "ledger-open");
      ledger.close();
      fetch(otherClient, "/weather/ledger", "ledger-closed");
      fetch(otherClient, "/weather/answer/part-00000", "answer");
    }
    reach("done");
  }
}
