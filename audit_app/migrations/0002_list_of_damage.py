from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('audit_app', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='chainstate',
            name='damage',
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name='chainstate',
            name='printed_fingerprint',
            field=models.TextField(db_default='', default=''),
        ),
        migrations.AddField(
            model_name='chainstate',
            name='surveyed_at',
            field=models.DateTimeField(null=True),
        ),
    ]
