import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * An agent that gives its JVM real, long garbage collections. When a file named
 * for the pid appears, it collects, and renames the file to PID.took with the
 * milliseconds inside. The file's own number says how much to add to the heap first.
 */
public class Ballast {
  private static final int CHUNK = 4_000_000;
  private static final List<Ballast> chains = new ArrayList<>();
  private Ballast next;

  public static void premain(String dir) {
    Path request = Paths.get(dir, Long.toString(ProcessHandle.current().pid()));
    Thread thread = new Thread(() -> {
      try {
        for (;; Thread.sleep(100)) {
          if (Files.exists(request)) {
            collect(request);
          }
        }
      } catch (Exception e) {
        e.printStackTrace();
      }
    });
    thread.setDaemon(true);
    thread.start();
  }

  private static void collect(Path request) throws Exception {
    for (int n = Integer.parseInt(Files.readString(request)); n > 0; n--) {
      chains.add(chain());
    }
    long began = System.nanoTime();
    System.gc();
    Files.writeString(request, Long.toString((System.nanoTime() - began) / 1_000_000));
    Files.move(request, Paths.get(request + ".took"), StandardCopyOption.ATOMIC_MOVE);
  }

  // A list in random order makes the collector miss the cache at every step.
  private static Ballast chain() {
    Ballast[] nodes = new Ballast[CHUNK];
    for (int i = 0; i < CHUNK; i++) {
      nodes[i] = new Ballast();
    }
    System.gc(); // Fixes their places, before a copying collection could put them in list order.
    Random random = new Random();
    Ballast head = null;
    for (int left = CHUNK; left > 0; left--) {
      int pick = random.nextInt(left);
      nodes[pick].next = head;
      head = nodes[pick];
      nodes[pick] = nodes[left - 1];
    }
    return head;
  }
}
