from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('releases', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='ManifestPart',
            fields=[
                ('hash', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('entries', models.JSONField()),
                ('parts', models.JSONField()),
            ],
        ),
        # The column keeps its name and its contents.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveField(model_name='release', name='manifest'),
                migrations.AddField(
                    model_name='release', name='entries', field=models.JSONField(db_column='manifest')
                ),
            ],
        ),
        migrations.AddField(model_name='release', name='parts', field=models.JSONField(null=True)),
    ]
