import java.util.Collections;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HMSHandler;
import org.apache.hadoop.hive.metastore.TransactionalMetaStoreEventListener;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.events.*;
import org.apache.hadoop.hive.metastore.messaging.*;

/**
 * Stands in for Hive 4.0's DbNotificationListener, which the metastore's distribution lacks. The
 * messages, their encoding and the log are the server's own.
 */
public class LabNotificationListener extends TransactionalMetaStoreEventListener {
    private static final MessageBuilder MESSAGES = MessageBuilder.getInstance();
    private final MessageEncoder encoder;

    public LabNotificationListener(Configuration settings) {
        super(settings);
        encoder = MessageFactory.getDefaultInstance(settings);
    }

    private void log(EventMessage message, String database, String table) throws MetaException {
        NotificationEvent event = new NotificationEvent(0, (int) (System.currentTimeMillis() / 1000),
                message.getEventType().toString(), encoder.getSerializer().serialize(message));
        event.setCatName("hive");
        event.setDbName(database);
        event.setTableName(table);
        event.setMessageFormat(encoder.getMessageFormat());
        HMSHandler.getMSForConf(getConf()).addNotificationEvent(event);
    }

    private void log(EventMessage message, Table table) throws MetaException {
        log(message, table.getDbName(), table.getTableName());
    }

    @Override
    public void onCreateDatabase(CreateDatabaseEvent e) throws MetaException {
        log(MESSAGES.buildCreateDatabaseMessage(e.getDatabase()), e.getDatabase().getName(), null);
    }

    @Override
    public void onAlterDatabase(AlterDatabaseEvent e) throws MetaException {
        log(MESSAGES.buildAlterDatabaseMessage(e.getOldDatabase(), e.getNewDatabase()),
                e.getOldDatabase().getName(), null);
    }

    @Override
    public void onDropDatabase(DropDatabaseEvent e) throws MetaException {
        log(MESSAGES.buildDropDatabaseMessage(e.getDatabase()), e.getDatabase().getName(), null);
    }

    @Override
    public void onCreateFunction(CreateFunctionEvent e) throws MetaException {
        log(MESSAGES.buildCreateFunctionMessage(e.getFunction()), e.getFunction().getDbName(), null);
    }

    @Override
    public void onDropFunction(DropFunctionEvent e) throws MetaException {
        log(MESSAGES.buildDropFunctionMessage(e.getFunction()), e.getFunction().getDbName(), null);
    }

    @Override
    public void onCreateTable(CreateTableEvent e) throws MetaException {
        log(MESSAGES.buildCreateTableMessage(e.getTable(), null), e.getTable());
    }

    @Override
    public void onAlterTable(AlterTableEvent e) throws MetaException {
        log(MESSAGES.buildAlterTableMessage(e.getOldTable(), e.getNewTable(), e.getIsTruncateOp(),
                e.getWriteId()), e.getNewTable());
    }

    @Override
    public void onDropTable(DropTableEvent e) throws MetaException {
        log(MESSAGES.buildDropTableMessage(e.getTable()), e.getTable());
    }

    @Override
    public void onAddPartition(AddPartitionEvent e) throws MetaException {
        log(MESSAGES.buildAddPartitionMessage(e.getTable(), e.getPartitionIterator(), null),
                e.getTable());
    }

    @Override
    public void onAlterPartition(AlterPartitionEvent e) throws MetaException {
        log(MESSAGES.buildAlterPartitionMessage(e.getTable(), e.getOldPartition(),
                e.getNewPartition(), e.getIsTruncateOp(), e.getWriteId()), e.getTable());
    }

    @Override
    public void onDropPartition(DropPartitionEvent e) throws MetaException {
        log(MESSAGES.buildDropPartitionMessage(e.getTable(), e.getPartitionIterator()), e.getTable());
    }

    @Override
    public void onInsert(InsertEvent e) throws MetaException {
        log(MESSAGES.buildInsertMessage(e.getTableObj(), e.getPartitionObj(), e.isReplace(),
                Collections.emptyIterator()), e.getTableObj());
    }

    @Override
    public void onUpdateTableColumnStat(UpdateTableColumnStatEvent e) throws MetaException {
        log(MESSAGES.buildUpdateTableColumnStatMessage(e.getColStats(), e.getTableObj(),
                e.getTableParameters(), e.getWriteId()), e.getTableObj());
    }

    @Override
    public void onUpdatePartitionColumnStat(UpdatePartitionColumnStatEvent e) throws MetaException {
        log(MESSAGES.buildUpdatePartitionColumnStatMessage(e.getPartColStats(), e.getPartVals(),
                e.getPartParameters(), e.getTableObj(), e.getWriteId()), e.getTableObj());
    }
}
