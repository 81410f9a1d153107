import java.nio.file.Path;
import org.apache.lucene.document.Document;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.store.FSDirectory;

/** Commits one document to the Lucene index in a directory, and keeps the writer open. */
public class Indexer {
    public static void main(String[] args) throws Exception {
        IndexWriter writer = new IndexWriter(FSDirectory.open(Path.of(args[0])), new IndexWriterConfig());
        writer.addDocument(new Document());
        writer.commit();
        System.out.println("committed");
        Thread.currentThread().join();
    }
}
